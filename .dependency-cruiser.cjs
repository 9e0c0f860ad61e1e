// A folder imports only from those before it. Types count too.
const LAYERS = [
  "(collections|limits|problem)\\.ts",
  "formats/",
  "spec/",
  "model/",
  "scripts/",
  "analyze/",
  "clients/",
  "observe/",
  "operations/",
  "diagnose/",
  "plan/",
  "installers/",
  "distros/",
  "execute/",
  "report/",
  "engine\\.ts",
  "pulumi/",
  "(cli/|index\\.ts)",
].map((layer) => `^provider/${layer}`);

module.exports = {
  forbidden: [
    { name: "no-cycle", severity: "error", from: {}, to: { circular: true } },
    ...LAYERS.slice(0, -1).map((layer, index) => ({
      name: "no-import-upwards",
      severity: "error",
      from: { path: layer },
      to: { path: LAYERS.slice(index + 1) },
    })),
    { name: "in-no-layer", severity: "error", from: { pathNot: LAYERS }, to: {} },
    {
      name: "pure",
      severity: "error",
      from: { path: "^provider/(model|analyze|diagnose|plan|report)/" },
      to: { path: ["^provider/(clients|observe)/", "^(fs|child_process|https?)(/|$)"] },
    },
  ],
  options: { tsPreCompilationDeps: true, doNotFollow: { path: "node_modules" } },
};
