// The pages for the operator alone: the sources' health, and what the catalogue costs in context.
const LISTED_SOURCES = 200;
const STATUS = { failed: "bad", warning: "warn", ok: "good" };

async function sourcesView() {
  const { sources, operations, warnings, ranking } = await transport.operator("sources");
  const order = Object.keys(STATUS);
  sources.sort((a, b) => order.indexOf(a.status) - order.indexOf(b.status));
  const body = el("tbody");
  function show(text = "") {
    const found = sources.filter(({ name, owner }) =>
      `${name} ${owner}`.toLowerCase().includes(text.toLowerCase()),
    );
    const rest = found.length - LISTED_SOURCES;
    const last = rest > 0 ? `and ${count(rest)} more` : !found.length && "No source matches.";
    fill(
      body,
      found.slice(0, LISTED_SOURCES).map(sourceRow),
      last && el("tr", {}, el("td.quiet", { colSpan: 3 }, last)),
    );
  }
  show();
  const filter =
    sources.length > 12 &&
    el("input", {
      type: "search",
      placeholder: "Filter by name or owner",
      "aria-label": "Filter sources",
      oninput: () => show(filter.value),
    });
  return [
    el("h2", {}, `${plural(operations, "operation")} from ${plural(sources.length, "source")}`),
    el("p.quiet", {}, `Search ranks by ${ranking}.`),
    warnings.map((warning) => el("p.hint", {}, warning)),
    filter,
    el(
      "table",
      {},
      el(
        "thead",
        {},
        el("tr", {}, el("th", {}, "Status"), el("th", {}, "Source"), el("th.number", {}, "Operations")),
      ),
      body,
    ),
  ];
}

function sourceRow({ name, status, owner, operations, problems, skipped }) {
  const skips = skipped.map(({ origin, reason }) => el("li", {}, el("code", {}, origin), ` ${reason}`));
  const about = [
    el("strong", {}, name),
    owner && el("span.quiet", {}, ` · ${owner}`),
    problems.map((problem) => el("p", {}, problem)),
    skips.length > 0 &&
      el(
        "details",
        { open: skips.length < 6 },
        el("summary", {}, `${count(skips.length)} skipped`),
        el("ul", {}, skips),
      ),
  ];
  return el(
    "tr",
    {},
    el("td", {}, el(`span.badge.${STATUS[status]}`, {}, status)),
    el("td", {}, about),
    el("td.number", {}, count(operations)),
  );
}

async function costView(open) {
  const { operations, measured, compact_bytes, direct_bytes, heaviest } = await transport.operator("cost");
  if (!operations) return notice("No operations", "This caller sees none, so there is nothing to compare.");
  const sampled = measured < operations;
  const times = direct_bytes / compact_bytes;
  const verdict =
    times > 1.5
      ? `Direct mode costs ${sampled ? "about " : ""}${count(Number(times.toPrecision(2)))} times as much`
      : "Direct mode costs little for so few operations";
  const most = Math.max(compact_bytes, direct_bytes);
  return [
    el("h2", {}, verdict),
    el(
      "p.quiet",
      {},
      `What a client is sent before its first question, for ${plural(operations, "operation")}. Compact mode then pays for a search and a details reply in each task.`,
    ),
    el(".chart.modes", {}, bar("Compact", compact_bytes, most, ".ours"), bar("Direct", direct_bytes, most)),
    sampled &&
      el(
        "p.quiet",
        {},
        `Estimated from a random ${count(measured)} of them, as are the heaviest. “rushlight size” measures all.`,
      ),
    el("h3", {}, "Heaviest in Direct mode"),
    el(
      ".chart",
      {},
      heaviest.map(({ name, bytes }) =>
        bar(
          button(".link", name, () => open(name)),
          bytes,
          heaviest[0].bytes,
        ),
      ),
    ),
  ];
}

function bar(label, value, most, kind = "") {
  const length = el(`.bar${kind}`);
  length.style.width = `${(100 * value) / most}%`;
  return el(
    ".measure",
    {},
    el("span.label", {}, label),
    el(".track", {}, length),
    el("span.number", {}, bytes(value)),
  );
}
