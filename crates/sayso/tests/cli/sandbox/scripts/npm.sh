npm install greet
npm ci
npm run build
npm test
npm uninstall greet
npx --yes greet
cat built
