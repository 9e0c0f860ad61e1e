/** The newest backup of etcd that was found, as the stack's outputs and `status --json` give it. */
export interface NewestBackup {
  /** The node that has it. Missing for a file in the project's folder. */
  readonly host?: string;
  /** Its path. */
  readonly file: string;
  /** When it was saved, in ISO 8601. */
  readonly savedAt: string;
  /** Its age in whole hours, when it was found. */
  readonly ageHours: number;
}
