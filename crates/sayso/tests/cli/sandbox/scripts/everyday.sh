set -x
mkdir -p a/b
echo one > a/b/file
sed -i s/one/two/ a/b/file
cp -a a copy
tar czf a.tgz a
rm -r a
tar xzf a.tgz
ln a/b/file hard
ln -s a/b/file soft
install -m 755 hard program
diff <(cat soft) copy/b/file
temporary=$(mktemp -d)
mv copy "$temporary"
mv "$temporary/copy" .
rmdir "$temporary"
mkfifo pipe
echo through > pipe &
grep through pipe
echo out > /dev/stdout
echo error | tee /dev/stderr > >(cat)
flock lock true
whoami
ps -e > /dev/null

python3 - <<'END'
import asyncio, multiprocessing, os, pty, socket, sqlite3, tempfile

with multiprocessing.get_context("fork").Pool(2) as pool:
    assert pool.map(abs, [-1, -2]) == [1, 2]
with multiprocessing.get_context("fork").Manager() as manager:
    assert manager.list([1])[0] == 1
sqlite3.connect("data.db").executescript("pragma journal_mode = wal; create table t (a)")
tempfile.TemporaryFile().write(b"unnamed")
asyncio.run(asyncio.sleep(0))
os.write(pty.openpty()[1], b"a terminal")
with socket.create_server(("127.0.0.1", 0)) as server:
    socket.create_connection(server.getsockname()).close()
END

node - <<'END'
const watcher = require("node:fs").watch(".", () => watcher.close());
require("node:child_process").execSync("echo changed > watched");
require("node:os").networkInterfaces();
require("node:os").userInfo();
END
