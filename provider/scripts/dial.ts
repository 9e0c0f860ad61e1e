import { sh } from "../formats/shell.ts";

/** Defines `dial HOST PORT`, and `reaches HOST PORT`, for which a refusal is as good an answer. */
export const DEFINE_DIAL = sh`
  dial() { timeout 3 bash -c ': </dev/tcp/$0/$1' "$1" "$2" 2>&1; }
  reaches() { answer=$(dial "$1" "$2") || case $answer in *refused*) ;; *) return 1;; esac; }`;
