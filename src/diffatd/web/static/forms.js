// What the buttons outside the selected place's card do.

import { blob, get, post, upload } from "api";
import { selectedArea } from "card";
import { $, count, download, number } from "dom";
import { rangeIn, watchGoals } from "outcomes";
import { showRange } from "panels";
import { handle, numberIn, refuse } from "submitting";

export function watchForms(map, { refresh, select, reveal }) {
  const show = (mark) => {
    select(mark);
    map.bringIntoView(mark);
  };

  handle("ask", refresh, async ({ n, team, cost, home }, action) => {
    const [wanted, who] = [numberIn(n) ?? 1, team.value.trim() || null];
    const { selection } = map;
    const limit = action === "route" && (numberIn(cost) ?? refuse(cost, "Enter the most that the outing may cost."));
    const route = action === "route" && (await post("route", { cost_budget: limit, team: who, home: home.checked }));
    const places = route ? route.cells : await post("ask", { n: wanted, team: who });
    await refresh();
    const first = map.view.pending.find(({ order, team }) => order === places[0]?.order && team === places[0].team);
    const atWork = selection !== map.selection || $("tell").dataset.typed || $("tell").contains(document.activeElement);
    if (first && !atWork) show(first.mark);
    if (route) return `${count(places.length, "stop")}, for ${number(route.cost)} of ${number(limit)}.`;
    if (places.length < wanted) return `Only ${places.length} of ${wanted}: the budget, the cost budget or the free places ran out.`;
    return `Handed out ${count(places.length, map.layout.noun)}${who ? ` to ${places[0].team}` : ""}.`;
  });
  $("ask").elements.cost.onkeydown = (event) => {
    if (event.key !== "Enter") return;
    event.preventDefault();
    $("ask").requestSubmit($("plan"));
  };

  handle("queue", refresh, async (_, team) => {
    const { released } = await post("release", { team });
    return `Released ${count(released, map.layout.noun)}${team && ` of ${team}`}.`;
  });

  handle("mend", refresh, async (_, action, button) => (await post(`page/${action}`, { event: Number(button.dataset.event) })).message);

  handle("find", refresh, async ({ site }) => {
    show((await get("page/find", { id: site.value.trim() })).mark);
    reveal();
  });

  handle("sheet", refresh, async ({ file, kind, encoding, limit }) => {
    const chosen = await upload(file.files[0] ?? refuse(file, "Choose a file first."));
    const how = { amend: kind.value === "amend", repeat: kind.value === "repeat", earlier: kind.value === "earlier", limit: numberIn(limit), encoding: encoding.value.trim() || null };
    const reply = await post("sheet", { file: chosen, ...how }).catch((error) => {
      if (error.message.includes("--limit")) {
        $("limit").hidden = false;
        refuse(limit, error.message.replace("`limit` (--limit)", "it under Limit"));
      }
      if (!error.message.includes("--encoding")) throw error;
      $("encoding").hidden = false;
      refuse(encoding, error.message.replaceAll("--encoding ", ""));
    });
    $("sheet").reset();
    return reply.message;
  });

  handle("many", refresh, async ({ ids }, action) => {
    const named = ids.value.split(/[\n\t]/).map((id) => id.trim()).filter(Boolean);
    const reply = await post(action, { ids: named.length ? named : refuse(ids, "Paste or type the ids first.") });
    $("many").reset();
    return `${action === "exclude" ? `Excluded ${count(reply.closed, "site")}.` : ""} ${reply.message}`.trim();
  });

  handle("change", refresh, async ({ n, cost }) => {
    const now = await post("extend", { n: numberIn(n), cost_budget: numberIn(cost) });
    $("change").reset();
    return `The budget is now ${now.budget}${now.cost_budget === null ? "" : `, and ${now.cost_budget} in cost`}.`;
  });

  handle("logistics", refresh, async ({ travel, cost, team }, action) => {
    const area = action === "start" ? ((await selectedArea(map)) ?? refuse(team, "Select the start on the map first.")) : null;
    if (area?.ids) refuse(team, "Select one site as the start.");
    const start = area && { ...("id" in area ? area : { row: area.top, col: area.left }), team: team.value.trim() || null };
    const { message } = await post("travel", { travel: numberIn(travel), cost: numberIn(cost), ...start });
    $("logistics").reset();
    return `${start ? "The start is set." : "The costs are set."} ${message}`.trim();
  });

  // A bar for high values says nothing of low ones.
  $("aim").elements.goal.onchange = ({ target }) => {
    const { goal, threshold } = map.view.status;
    const field = $("aim").elements.threshold;
    showRange(target.value === "range");
    if (["", String(threshold)].includes(field.value)) field.value = target.value === goal ? (threshold ?? "") : "";
  };
  handle("aim", refresh, async ({ goal, threshold, to }) => {
    const aim = goal.value === "range" ? { goal: rangeIn(threshold, to) } : { goal: goal.value, threshold: numberIn(threshold) };
    const { message } = await post("goal", aim);
    return `The goal is set. All measurements count under it. ${message}`.trim();
  });

  watchGoals(refresh);

  handle("more-sites", refresh, async ({ file }) => {
    const { message } = await post("add", { file: await upload(file.files[0] ?? refuse(file, "Choose a file first.")) });
    $("more-sites").reset();
    return message;
  });

  handle("download", refresh, async (fields) => {
    const file = JSON.parse(fields.what.value);
    const waiting = file.what !== "pending" || (await get("pending", { team: file.team })).length;
    if (!waiting) throw new Error(`Nothing is pending${file.team ? ` for ${file.team}` : ""} now; ask first.`);
    const own = { report: ["report", { backdrop: $("backdrop").value || null }], backup: ["backup"], ranking: ["page/ranked", { format: file.format }] };
    download(await blob(...(own[file.what] ?? ["export", file])), `${file.team ?? file.what}.${file.format}`);
  });
}
