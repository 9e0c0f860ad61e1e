import { expect } from "vitest";
import { BUILT_IN_DATA } from "../lab/data.ts";
import { KINDS } from "../lab/kinds/index.ts";
import { expectWorking } from "../support/checks.ts";
import { expectChecked } from "../support/diagnosis.ts";
import { scenario } from "../support/scenario.ts";

for (const { name } of KINDS) {
  scenario(`a healthy cluster of the kind ${name} shows no fault`, { kind: name }, async ({ lab, operator }) => {
    const { unchecked } = await expectChecked(lab, operator, []);
    expect(unchecked.filter(({ failed }) => failed)).toEqual([]);
    await expectWorking(lab, BUILT_IN_DATA);
  });
}
