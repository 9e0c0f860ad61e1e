/** Ways in which people keep a file, one character per byte. An edit must give the same file, kept the same way. */
export const FILE_STYLES = Object.entries({
  "LF endings": (text) => text,
  "CRLF endings": (text) => text.replaceAll("\n", "\r\n"),
  "a byte-order mark": (text) => `\xEF\xBB\xBF${text}`,
  "a Latin-1 comment": (text) => `# ge\xE4ndert \xA0\x85\xFF\n${text}`,
  "a GBK comment": (text) => `# \xD6\xF7\xBD\xDA\xB5\xE3\x95\x5C \x81\x40\n${text}`,
  "no final newline": (text) => text.trimEnd(),
});
