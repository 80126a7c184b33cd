// Starts the stand-in's bundle from V8's code cache, which saves a light agent a good part of its processor time.
// Its first run, which the lab makes before any host boots, writes that cache.
const { existsSync, readFileSync, writeFileSync } = process.getBuiltinModule('node:fs');
const { Script } = process.getBuiltinModule('node:vm');

const cache = `${__dirname}/k3s.cache`;
const source = `(require) => {${readFileSync(`${__dirname}/k3s.cjs`, 'latin1')}\n}`;
const script = new Script(source, { filename: 'k3s', cachedData: existsSync(cache) ? readFileSync(cache) : undefined });
if (!existsSync(cache)) process.on('exit', () => writeFileSync(cache, script.createCachedData()));
script.runInThisContext()(require);
