/**
 * @file Bundles and minifies the front end into `static/frontend/`.
 *
 * With `--check`, writes nothing and fails if the files there differ from a fresh build.
 */

import { mkdir, readdir, readFile, rm, writeFile } from "node:fs/promises";
import path from "node:path";
import { parseArgs } from "node:util";
import { build } from "esbuild";

const OUTPUT_DIRECTORY = path.resolve(import.meta.dirname, "../static/frontend");

/** Each entry point keeps its file name, by which `toponymy/ui/components/loader.py` finds it. */
const ENTRY_POINTS = [
  "clipboard/clipboard.*",
  "deck_map/deck_map.*",
  "deck_map/deck_map_loader.js",
  "deck_map/geometry_loader.js",
  "deck_map/viewport_reporter.js",
  "derivation_graph/derivation_graph.*",
  "page/page_scripts.js",
  "page/page_scripts_loader.js",
  "styles/*.css",
  "tagging/corrections.*",
  "tagging/place_map.css",
];

/** These run as classic scripts, because a module would run after the script that folium writes. */
const CLASSIC_SCRIPT_ENTRY_POINTS = ["tagging/place_map.js"];

/**
 * @param {string[]} entryPoints
 * @param {"esm" | "iife"} format
 * @returns {Promise<[name: string, content: string][]>}
 */
async function buildInMemory(entryPoints, format) {
  const { outputFiles } = await build({
    absWorkingDir: import.meta.dirname,
    entryPoints,
    entryNames: "[name]",
    outdir: OUTPUT_DIRECTORY,
    loader: { ".html": "copy" },
    format,
    bundle: true,
    minify: true,
    write: false,
  });
  return outputFiles.map((file) => [path.basename(file.path), file.text]);
}

/**
 * @param {Map<string, string>} expectedFiles The content of each output file, by file name.
 * @returns {Promise<string[]>} The names of the files that are outdated, missing or left over.
 */
async function findStaleFiles(expectedFiles) {
  const actualFiles = new Map();
  for (const name of await readdir(OUTPUT_DIRECTORY).catch(() => [])) {
    actualFiles.set(name, await readFile(path.join(OUTPUT_DIRECTORY, name), "utf8"));
  }
  const names = new Set([...expectedFiles.keys(), ...actualFiles.keys()]);
  return [...names].filter((name) => expectedFiles.get(name) !== actualFiles.get(name));
}

const { values: options } = parseArgs({ options: { check: { type: "boolean" } } });
const files = new Map([
  ...(await buildInMemory(ENTRY_POINTS, "esm")),
  ...(await buildInMemory(CLASSIC_SCRIPT_ENTRY_POINTS, "iife")),
]);
const staleNames = await findStaleFiles(files);
if (!options.check) {
  await mkdir(OUTPUT_DIRECTORY, { recursive: true });
  for (const name of staleNames) {
    const outputPath = path.join(OUTPUT_DIRECTORY, name);
    const content = files.get(name);
    await (content === undefined ? rm(outputPath) : writeFile(outputPath, content));
  }
} else if (staleNames.length) {
  console.error(`static/frontend/ is stale: ${staleNames.join(", ")}.`);
  console.error("Run `npm run build --prefix frontend` and commit the result.");
  process.exitCode = 1;
}
