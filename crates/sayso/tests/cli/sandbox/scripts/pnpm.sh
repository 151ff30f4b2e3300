pnpm add greet
rm -r node_modules
pnpm install --frozen-lockfile
pnpm run build
pnpm test
pnpm remove greet
pnpm dlx greet
cat built
