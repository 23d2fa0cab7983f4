// Search as you type, the sources and tags beside it, and the chosen operation.
const FILTER = /(^|\s)(source|tag):[^\s;]+/g;
const LISTED_FACETS = 60;

function browser() {
  const placeholder = "Search in plain words, or by name or route";
  const input = el("input", {
    type: "search",
    placeholder,
    "aria-label": "Search",
    autocomplete: "off",
    spellcheck: false,
  });
  const [facets, hits] = [el("nav.facets", { "aria-label": "Sources and tags" }), el(".hits")];
  const detail = el(".operation");
  const back = button(".link.back", "← Results", close);
  const filters = button(".filters", "Filter", () => node.classList.toggle("filtering"));
  const node = el(
    ".browser",
    { onkeydown },
    facets,
    el(".finder", {}, el(".search", {}, input, filters), hits),
    el("section.detail", {}, back, detail),
  );
  let searching = null;
  let chosen = null;
  let timer;

  const filterOf = (kind) => input.value.match(new RegExp(`(?:^|\\s)${kind}:([^\\s;]+)`))?.[1];

  function narrow(source, tag) {
    const words = input.value.replace(FILTER, "").trim();
    node.classList.toggle("filtering", node.classList.contains("filtering") && Boolean(source) && !tag);
    search(
      [source && `source:${source}`, tag && `tag:${tag}`, words].filter(Boolean).join(" ") +
        (words || !source ? "" : " "),
    );
  }

  // Asked afresh, as the catalogue may have been reloaded. The same answer keeps its nodes, and their state.
  async function showFacets(current) {
    const [source, tag] = [filterOf("source"), filterOf("tag")];
    const sources = (await ask("explore", { limit: 1 })).meta.sources ?? {};
    const names = Object.keys(sources);
    const within = source ?? (names.length === 1 ? names[0] : null);
    const tags = within ? (await ask("explore", { query: `source:${within}`, limit: 1 })).meta.tags : {};
    const listed = JSON.stringify([sources, tags, source, tag]);
    if (!current() || (facets.listed === listed && facets.querySelector(".facet"))) return KEEP;
    facets.listed = listed;
    return [
      facetList("Sources", sources, source, (name) => narrow(name === source ? null : name)),
      facetList("Tags", tags, tag, (name) => narrow(source, name === tag ? null : name)),
      !names.length && el("p.quiet", {}, "There are no sources to list."),
    ];
  }

  async function refreshFacets() {
    const focused = facets.querySelector(".facet:focus")?.title;
    await load(facets, showFacets);
    if (hasLostFocus())
      [...facets.querySelectorAll(".facet")].find(({ title }) => title === focused)?.focus();
  }

  function hitView(hit, { args, returns }) {
    const onclick = () => open(hit.name);
    const name = el("span.name", {}, breakable(hit.name));
    const properties = { type: "button", onclick, value: hit.name, "aria-current": hit.name === chosen };
    return el(
      "button.hit",
      properties,
      el(".line", {}, name, riskBadge(hit.annotations, hit.origin)),
      el("span.summary", {}, prose(hit.summary)),
      el("code.origin", {}, hit.origin),
      args !== undefined && el("code.brief", {}, `Takes ${args || "nothing"}`),
      returns !== undefined && el("code.brief", {}, `Returns ${returns}`),
      hit.why && whyView(hit.why),
    );
  }

  function pageView({ data, meta }) {
    const rest = el(".rest");
    async function more() {
      const next = async () => pageView(await ask("explore", { cursor: data.next_cursor, limit: 20 }));
      await load(rest, next, "Loading…");
      if (hasLostFocus()) rest.querySelector("button")?.focus();
    }
    return [
      meta.hits.map((hit, at) => hitView(hit, data.tools[at])),
      fill(
        rest,
        data.also && el("p.quiet", {}, `Also close: ${data.also.join(", ")}`),
        data.next_cursor ? button(".wide", "More", more) : data.hint && el("p.quiet", {}, data.hint),
      ),
    ];
  }

  async function results() {
    const query = input.value;
    const [page, kept] = await Promise.all([
      ask("explore", { query }),
      transport.operator?.("hidden", { query }),
    ]);
    const hidden = kept?.hidden.length > 0 && hiddenView(kept.hidden);
    if (!page.meta.hits.length) {
      const advice = query.trim()
        ? "Try other words, or clear the search to browse."
        : "The catalogue is empty, or the policy hides all of it from this caller.";
      return [notice("No operations", advice), hidden];
    }
    const exact = el(
      "details.exact",
      {},
      el("summary", {}, `The model gets this first page in ${bytes(byteLength(page.text))}`),
      el("pre.exact", {}, page.text),
    );
    const weak = page.data.next_cursor && page.data.hint && el("p.hint", {}, page.data.hint);
    return [weak, hidden, pageView(page), exact];
  }

  function search(query) {
    if (query !== undefined) input.value = query;
    clearTimeout(timer);
    timer = null;
    searching = load(hits, results, hits.firstChild ? null : "Loading the catalogue…");
    const key = `${filterOf("source")} ${filterOf("tag")}`;
    if (facets.key !== key || !input.value) refreshFacets();
    facets.key = key;
  }

  async function open(name) {
    chosen = name;
    node.classList.add("reading");
    for (const hit of hits.querySelectorAll(".hit")) hit.setAttribute("aria-current", hit.value === name);
    const [focused, typed] = [document.activeElement, input.value];
    await load(detail, () => operationView(name), "Loading…");
    const hasMovedOn = input.value !== typed || !(hasLostFocus() || document.activeElement === focused);
    if (!hasMovedOn) detail.querySelector("h2")?.focus({ preventScroll: true });
  }

  // The hits on show may still be those of an earlier query.
  async function firstHit() {
    if (timer) search();
    const awaited = searching;
    await awaited;
    return awaited === searching && !timer ? hits.querySelector(".hit") : null;
  }

  function close() {
    node.classList.remove("reading");
    (hits.querySelector("[aria-current=true]") ?? input).focus();
  }

  function onkeydown(event) {
    const stops = [input, ...hits.querySelectorAll(".hit, .wide")];
    const at = stops.indexOf(event.target);
    const step = { ArrowDown: 1, ArrowUp: -1 }[event.key];
    if (event.key === "Escape" && event.target !== input) close();
    else if (event.key === "Enter" && at === 0) firstHit().then((hit) => hit?.click());
    else if (step === 1 && at === 0) firstHit().then((hit) => hit?.focus());
    else if (step && at >= 0) stops[at + step]?.focus();
    else return;
    event.preventDefault();
  }

  // The caller has changed, and with them all that can be seen.
  function reset() {
    chosen = facets.key = detail.turn = null;
    fill(hits);
    fill(facets);
    node.classList.remove("reading");
    const key = (text) => el("kbd", {}, text);
    fill(
      detail,
      notice(
        "Choose an operation",
        "See its schema and what a model would read, and try a call.",
        el(
          "p",
          {},
          key("/"),
          " search  ",
          key("↑"),
          key("↓"),
          " move  ",
          key("Enter"),
          " open  ",
          key("Esc"),
          " back",
        ),
      ),
    );
    search();
  }

  input.oninput = () => {
    clearTimeout(timer);
    timer = setTimeout(search, 70);
  };
  addEventListener("focus", () => facets.key && refreshFacets());
  return { node, input, search, open, reset };
}

function facetList(title, counts, current, choose) {
  const entries = Object.entries(counts);
  const list = el("div");
  function show(text = "") {
    const found = entries.filter(([name]) => name.toLowerCase().includes(text.toLowerCase()));
    const shown = found.filter(([name], index) => index < LISTED_FACETS || name === current);
    const item = ([name, size]) =>
      el(
        "button.facet",
        { type: "button", title: name, "aria-pressed": name === current, onclick: () => choose(name) },
        el("span", {}, name),
        el("small", {}, count(size)),
      );
    fill(
      list,
      shown.map(item),
      found.length > shown.length && el("p.quiet", {}, `and ${count(found.length - shown.length)} more`),
    );
  }
  show();
  const label = `Filter ${title.toLowerCase()}`;
  const filter =
    entries.length > 12 &&
    el("input", {
      type: "search",
      placeholder: label,
      "aria-label": label,
      oninput: () => show(filter.value),
    });
  return entries.length > 0 && el("section", {}, el("h3", {}, title), filter, list);
}

function whyView({ outright, words, cosine }) {
  const meaning =
    cosine !== null &&
    el("span", { title: "The cosine between the query and this operation" }, `meaning ${cosine.toFixed(2)}`);
  return el(
    ".why",
    {},
    outright && el("mark", {}, "named outright"),
    words.map((word) => el("mark", {}, word)),
    meaning,
    !outright && !words.length && !meaning && "a related word",
  );
}

function hiddenView(hidden) {
  const rows = hidden.map(({ name, reason }) => el("li", {}, el("code", {}, name), el("span", {}, reason)));
  return el(
    "details.hidden.hint",
    {},
    el("summary", {}, `${hidden.length} of the best hits hidden from ${transport.caller ?? "local"}`),
    el("ul", {}, rows),
  );
}
