mkfifo ready
node - > server.log 2>&1 <<'END' &
const server = require("node:http").createServer((_, response) => response.end("hello\n"));
server.listen(0, () => require("node:fs").writeFileSync("ready", `${server.address().port}\n`));
END
echo $! > server.pid
cat ready
