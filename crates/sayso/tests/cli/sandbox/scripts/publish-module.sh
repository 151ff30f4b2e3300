source=example.test/greet@v1.0.0
served=example.test/greet/@v
mkdir -p $source $served ~/.config/go
printf 'module example.test/greet\n\ngo 1.19\n' | tee $source/go.mod > $served/v1.0.0.mod
printf 'package greet\n\nconst Text = "hello from the registry"\n' > $source/greet.go
python3 - $served/v1.0.0.zip $source/* <<'END'
import sys, zipfile
with zipfile.ZipFile(sys.argv[1], "w") as archive:
    for file in sys.argv[2:]:
        archive.write(file)
END
echo v1.0.0 > $served/list
echo '{"Version":"v1.0.0"}' > $served/v1.0.0.info
# Without the flag, an ordinary user could not remove the test's folder.
printf 'GOPROXY=http://registry.test\nGOSUMDB=off\nGOFLAGS=-modcacherw\n' > ~/.config/go/env
