export const MASK = "********";
