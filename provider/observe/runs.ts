import { present, unique } from "../collections.ts";
import { readJournal } from "../formats/journal.ts";
import { type Originals, ORIGINALS_FILE, readState, RUNS_FOLDER } from "../formats/ledger.ts";
import { readPathList } from "../formats/paths.ts";
import { toUtf8, valuesAfter } from "../formats/text.ts";
import type { PastRun, Traces } from "../model/past-run.ts";
import { shellFile } from "../scripts/load.ts";
import { isControlPlaneOrEtcd } from "../spec/spec.ts";
import type { HostPool } from "./host-pool.ts";

const LIST_RUNS = shellFile("runs.sh", { RUNS_FOLDER, ORIGINALS_FILE });

function readRuns(name: string, output: string): Map<string, Traces & { journal: string }> {
  const blocks = [...output.matchAll(/^run (\d{8}T\d{6}Z-\w+) (\d+)\n((?:(?!run ).*\n)*)/gm)];
  return new Map(
    blocks.map(([, id = "", kilobytes, lines = ""]) => {
      const all = (keyword: string): string[] => valuesAfter(keyword, lines);
      const decoded = (keyword: string): string => Buffer.from(all(keyword)[0] ?? "", "base64").toString();
      const journal = decoded("journal");
      const record = `${name}: ${RUNS_FOLDER}/${id}/${ORIGINALS_FILE}`;
      const originals =
        all("originals").length > 0 ? readState<Originals>(record, toUtf8(decoded("originals"))).files : [];
      const copies = readPathList(all("saved")[0] ?? "").map((entry) => entry.slice(entry.indexOf(" ") + 1));
      const pathsOf = (wasThere: boolean): string[] =>
        originals.filter(({ hash, link }) => Boolean(hash ?? link) === wasThere).map(({ path }) => path);
      const lists = {
        saved: unique([...pathsOf(true), ...copies]),
        created: unique([...pathsOf(false), ...readPathList(all("created")[0] ?? "")]),
        originals,
        objects: all("objects"),
        data: all("data"),
      };
      return [id, { ...lists, journal, bytes: Number(kilobytes) * 1024 }];
    }),
  );
}

/** The runs that these hosts remember, oldest first. Only masters and etcd hosts can say what a run was about. */
export async function observeRuns(pool: HostPool, names: readonly string[]): Promise<PastRun[]> {
  const listings = await Promise.all(
    names.map(async (name) => ({ name, runs: readRuns(name, await pool.connection(name).run(LIST_RUNS)) })),
  );
  const cores = listings.filter(({ name }) =>
    pool.spec.nodes.some((node) => node.name === name && isControlPlaneOrEtcd(node)),
  );
  return unique(cores.flatMap(({ runs }) => [...runs.keys()]))
    .sort()
    .map((id) => {
      const journals = present(cores.map(({ runs }) => runs.get(id)?.journal)).sort((a, b) => b.length - a.length);
      const hosts = listings.flatMap(({ name, runs }) =>
        present([runs.get(id)]).map((traces) => [name, traces] as const),
      );
      return { id, story: readJournal(journals[0] ?? ""), hosts: Object.fromEntries(hosts) };
    });
}
