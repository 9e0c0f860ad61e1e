import * as fc from "fast-check";
import { expect, test } from "vitest";
import { readKubeconfig, replacePem, setServer } from "../../../provider/formats/kubeconfig.ts";
import { bracketed, comment, forAll, IPV4, IPV6, oneOf, quote, style } from "../support/arbitraries.ts";

const url = oneOf(...IPV4, ...IPV6, "api.test").map((host) => `https://${bracketed(host)}:6443`);
const pem = fc
  .uint8Array({ minLength: 48, maxLength: 200 })
  .map((bytes) => `-----BEGIN CERTIFICATE-----\n${Buffer.from(bytes).toString("base64")}\n-----END CERTIFICATE-----`);
const encoded = (text) => Buffer.from(`${text}\n`).toString("base64");
const AUTHORITY = encoded(`-----BEGIN CERTIFICATE-----\n${"QUJD".repeat(20)}\n-----END CERTIFICATE-----`);

const block = ({ server, certificate }, { quote: q, comment }) => `clusters:
- name: other
  cluster:
    server: ${server}0
- name: ours
  cluster:
    # server: ${IPV4[0]}
    certificate-authority-data: ${AUTHORITY}
    tls-server-name: api
    server: ${q}${server}${q}${comment}
contexts: [{name: now, context: {cluster: ours, user: admin}}]
current-context: now
users:
- name: admin
  user:
    client-certificate-data: ${q}${encoded(certificate)}${q}${comment}
`;

const data = ({ server, certificate }) => ({
  clusters: [{ name: "ours", cluster: { server, "certificate-authority-data": AUTHORITY } }],
  users: [{ name: "admin", user: { "client-certificate-data": encoded(certificate) } }],
});
const json = (indent) => (values) => `${JSON.stringify(data(values), null, indent)}\n`;
const cases = {
  write: oneOf(block, json(0), json(2)),
  server: url,
  certificate: pem,
  form: fc.record({ quote, comment }),
  style,
};

test("only the server in use changes, it reads back, and the change can be reversed", () =>
  forAll({ ...cases, next: url }, ({ write, server, certificate, form, style, next }) => {
    const text = style(write({ server, certificate }, form));
    const edited = setServer(text, next);
    expect(readKubeconfig(edited).server).toBe(next);
    expect(edited).toBe(style(write({ server: next, certificate }, form)).replace(`${next}0`, `${server}0`));
    expect(setServer(edited, server)).toBe(text);
  }));

test("only the given certificate is replaced, whether embedded or in a bundle", () =>
  forAll({ ...cases, next: pem }, ({ write, server, certificate, form, style, next }) => {
    const file = (one) => style(write({ server, certificate: one }, form));
    expect(replacePem(file(certificate), certificate, next)).toBe(file(next));
    expect(replacePem(`# $&\n${certificate}\nkey\n`, certificate, next)).toBe(`# $&\n${next}\nkey\n`);
  }));
