import { clusterOffset } from "../../analyze/clocks.ts";
import { CLOCK_TOLERANCE } from "../../analyze/files/certificates.ts";
import { isNeeded } from "../../analyze/files/credentials.ts";
import { reachable } from "../../model/cluster-state.ts";
import { componentsOf } from "../../model/host.ts";
import { minuteOf } from "../../problem.ts";
import { leftToOperator, partsOn } from "../detecting.ts";
import type { Cause, Detection } from "../finding.ts";

/** Against the other hosts, or against its own CA, which cannot have been made in the future. */
export const clockWrong: Cause = {
  reason: "ClockWrong",
  manual: {
    sees: "a node's clock is over 5 minutes off the others', or before its CA was made",
    does: "[names both times, and the command that sets it](left-to-you.md)",
  },
  detect(cluster) {
    const { now, hosts } = cluster.observed;
    // Where some node bears our own clock out, the masters' is not taken for right.
    const isBorneOut = Object.values(hosts).some(({ clockOffset }) => Math.abs(clockOffset) <= CLOCK_TOLERANCE);
    const usual = isBorneOut ? 0 : clusterOffset(Object.values(hosts));
    return reachable(cluster).flatMap(({ node: { name: node, roles }, host }): Detection[] => {
      const own = now + host.clockOffset;
      const isEarly = host.authorities.some(
        ({ id, notBefore = 0 }) => id === host.cluster && notBefore > own + CLOCK_TOLERANCE && notBefore <= now,
      );
      const isOff = Math.abs(host.clockOffset - usual) > CLOCK_TOLERANCE;
      if (roles.length === 0 || componentsOf(host).length === 0 || (!isOff && !isEarly)) return [];
      const right = now + (isOff ? usual : 0);
      const found = `its clock says ${minuteOf(own)}, but ${isOff && !isBorneOut ? "the masters'" : "this machine's"} ${minuteOf(right)}.`;
      const remedy =
        "Run `timedatectl set-ntp true` there or, without a time server, `date -u -s` with the right time.";
      const isValidAt = (time: number): boolean =>
        [...host.authorities, ...host.certificates]
          .filter(
            ({ path }) =>
              isNeeded(host, path) || host.authorities.some((ca) => ca.path === path && ca.id === host.cluster),
          )
          .every(({ notBefore = 0, notAfter }) => notBefore <= time && time <= notAfter);
      const breaks = partsOn(node, !isValidAt(own) && isValidAt(right) ? ["host"] : []);
      return [
        { ...leftToOperator(node, found, remedy), evidence: [{ node, source: "date", saw: minuteOf(own) }], breaks },
      ];
    });
  },
};
