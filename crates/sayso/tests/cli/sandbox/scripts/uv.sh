uv init --package --name app
uv add greet
uv run python -m unittest
uv run greet
uv build
uv tool run greet
