import { writeFileSync } from "node:fs";
import { format, resolveConfig } from "prettier";
import { SCHEMA_FILE, stackSchema } from "./stack-schema.ts";

const style = { ...(await resolveConfig(SCHEMA_FILE)), parser: "json" };
writeFileSync(SCHEMA_FILE, await format(JSON.stringify(stackSchema()), style));
