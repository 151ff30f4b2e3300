wheel=greet-1.0-py3-none-any.whl
about=greet-1.0.dist-info
mkdir -p $about simple/greet ~/.config/pip ~/.config/uv
printf 'TEXT = "hello from the registry"\ndef main(): print(TEXT)\n' > greet.py
printf 'Metadata-Version: 2.1\nName: greet\nVersion: 1.0\n' > $about/METADATA
printf 'Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n' > $about/WHEEL
printf '[console_scripts]\ngreet = greet:main\n' > $about/entry_points.txt
printf '%s,,\n' greet.py $about/{METADATA,WHEEL,entry_points.txt,RECORD} > $about/RECORD
python3 -m zipfile -c $wheel greet.py $about
echo "<!DOCTYPE html><a href=\"/$wheel\">$wheel</a>" > simple/greet/index.html
printf '[global]\nindex-url = http://registry.test/simple\ntrusted-host = registry.test\n' > ~/.config/pip/pip.conf
printf '[[index]]\nurl = "http://registry.test/simple"\ndefault = true\n' > ~/.config/uv/uv.toml

cat > ../work/test_app.py <<'END'
import greet, unittest

class Greeting(unittest.TestCase):
    def test_greets(self):
        self.assertIn("hello", greet.TEXT)
END
