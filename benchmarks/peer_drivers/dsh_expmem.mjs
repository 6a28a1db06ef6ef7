// The same job as python_peers.py, for dsh-expmem. Its storage module needs no DSH, so it is called directly.
import { readFileSync, readdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

const lib = join(process.argv[2], "package", "lib");
const storage = await import(join(lib, readdirSync(lib).find((name) => name.startsWith("storage-"))));
const Archive = Object.values(storage).find((value) => value.name === "FileExperienceArchive");
const archive = new Archive(homedir(), { maxEntryChars: 1e6, maxPreviewChars: 1000, maxSearchResults: 20 });
const job = JSON.parse(readFileSync(0, "utf8"));

await archive.initialize();
const realNow = Date.now;
for (const [position, [content, at]] of job.texts.entries()) {
  Date.now = () => Date.parse(at); // it takes a record's date from the clock
  await archive.writeCandidate({ kind: "experience", title: String(position), content }, {});
}
Date.now = realNow;

const out = { hits: [], ms: [] };
for (const query of job.queries) {
  const start = performance.now();
  const { hits } = await archive.search({ query, limit: 10 });
  out.ms.push(performance.now() - start);
  out.hits.push(hits.map((hit) => Number(hit.title)));
}
writeFileSync(join(homedir(), "out.json"), JSON.stringify(out));
