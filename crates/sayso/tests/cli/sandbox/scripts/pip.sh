python3 -m venv .venv
. .venv/bin/activate
pip install --disable-pip-version-check greet
python -m unittest
greet
pip uninstall --yes greet
