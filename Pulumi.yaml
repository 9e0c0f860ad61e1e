name: kubemend
description: Repairs self-managed Kubernetes clusters
runtime:
  name: nodejs
  options:
    typescript: false
main: stacks/index.ts
stackConfigDir: stacks
