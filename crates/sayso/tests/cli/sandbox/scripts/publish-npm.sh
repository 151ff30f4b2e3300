mkdir package
cat > package/package.json <<'END'
{ "name": "greet", "version": "1.0.0", "bin": { "greet": "cli.js" } }
END
echo 'module.exports = "hello from the registry";' > package/index.js
printf '#!/usr/bin/env node\nconsole.log(require("."));\n' > package/cli.js
# Real packages come with such files.
mkdir package/.vscode package/test
touch package/.vscode/settings.json package/.npmrc package/test/server.key package/test/.env
tar czf greet-1.0.0.tgz package
node > greet <<'END'
const fs = require("node:fs");
const sum = require("node:crypto").createHash("sha512").update(fs.readFileSync("greet-1.0.0.tgz")).digest("base64");
const dist = { tarball: "http://registry.test/greet-1.0.0.tgz", integrity: `sha512-${sum}` };
const versions = { "1.0.0": { ...require("./package/package.json"), dist } };
const time = { "1.0.0": "2020-01-01T00:00:00Z" };
console.log(JSON.stringify({ name: "greet", "dist-tags": { latest: "1.0.0" }, versions, time }));
END
printf 'registry=http://registry.test/\naudit=false\nupdate-notifier=false\n' > ~/.npmrc

cd ../work
echo '{ "name": "app", "scripts": { "build": "greet > built", "test": "node --test" } }' > package.json
echo 'require("node:test")("greets", () => require("node:assert").match(require("greet"), /hello/));' > app.test.js
