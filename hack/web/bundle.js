// Writes one minified module for each file in libraries, and their licences, into the given folder.

import { build } from "esbuild";
import { readdir, readFile, rm, writeFile } from "node:fs/promises";
import { join, resolve } from "node:path";

const outdir = resolve(process.argv[2]);
process.chdir(import.meta.dirname);
const libraries = await readdir("libraries");

await rm(outdir, { recursive: true, force: true });
const { metafile } = await build({
  absWorkingDir: import.meta.dirname,
  entryPoints: libraries.map((name) => join("libraries", name)),
  outdir, bundle: true, minify: true, format: "esm", target: "es2024", legalComments: "none", metafile: true,
  banner: { js: '// Made by "make web-libraries". The licences are in LICENSES.txt.' },
});

// TypeScript reads these in place of the minified modules, and so finds the packages' own types.
for (const name of libraries) {
  await writeFile(join(outdir, name.replace(/js$/, "d.ts")), `export * from "../../../../hack/web/libraries/${name}";\n`);
}

const bundled = Object.values(metafile.outputs).flatMap(({ inputs }) => Object.keys(inputs));
const packages = new Set(bundled.flatMap((path) => /^.*node_modules\/(@[^/]+\/)?[^/]+/.exec(path)?.[0] ?? []));
const licences = await Promise.all([...packages].sort().map(async (folder) => {
  const { name, version } = JSON.parse(await readFile(join(folder, "package.json"), "utf8"));
  return `==== ${name} ${version}\n\n${(await readFile(join(folder, "LICENSE"), "utf8")).trim()}\n`;
}));
await writeFile(join(outdir, "LICENSES.txt"), licences.join("\n"));
