// One operation: its schema, the bytes that a model gets, and a form to try it.
async function operationView(name) {
  const { text, data } = await ask("get_tool_details", { name });
  const parts = schemaParts(data.inputSchema);
  if (data.inputSchema.$ref) parts.push(schemaRow("more…", { $ref: data.inputSchema.$ref }));
  const { list, body } = tabs("Operation", {
    Arguments: [
      parts.length ? el(".schema", {}, parts) : el("p.quiet", {}, "It takes no arguments."),
      data.returns && [el("h3", {}, "Returns"), el("pre", {}, data.returns)],
    ],
    "Try it": tryView(data),
    "Model's view": exactView("get_tool_details", text),
  });
  return [
    el("h2", { tabIndex: -1 }, breakable(data.name)),
    el(
      ".line",
      {},
      riskBadge(data.annotations, data.origin),
      data.deprecated && el("span.badge", {}, "deprecated"),
      el("code", {}, data.origin),
    ),
    descriptionView(data),
    await decisionView(name),
    list,
    body,
  ];
}

function descriptionView({ description, full_description }) {
  const node = el("p.description");
  const from = (before, reference) =>
    reference &&
    button(".link", "Read on", () =>
      load(node, async () => {
        const { data } = await ask("get_tool_details", { name: reference.$ref });
        return [prose(before + data.text), " ", from(before + data.text, data.rest)];
      }),
    );
  return fill(node, prose(description ?? ""), " ", from("", full_description));
}

function exactView(tool, text) {
  return [
    el("p.quiet", {}, `The whole reply of ${tool}: ${count(byteLength(text))} bytes.`),
    el("pre.exact", { tabIndex: 0 }, text),
  ];
}

async function decisionView(name, args) {
  if (!transport.operator) return null;
  const { outcome, reason } = await transport.operator("decision", { name, arguments: args });
  if (outcome === "invalid" || reason === "no policy objects") return null;
  return el(
    "p.decision",
    {},
    el("strong", {}, outcome),
    ` for ${transport.caller ?? "local"}, by `,
    el("code", {}, reason),
  );
}

// A call's question and its result belong to the caller who made it, so "View as" waits for it.
let runningCalls = 0;

function countCall(change) {
  runningCalls += change;
  for (const select of document.querySelectorAll(".as select")) select.disabled = runningCalls > 0;
}

function tryView({ name, origin, inputSchema, annotations }) {
  const form = objectForm(inputSchema);
  const raw = el("textarea.raw", { spellcheck: false, "aria-label": "Arguments as JSON" });
  const fields = el(".fields", {}, form.node);
  const outcome = el(".outcome", { "aria-live": "polite" });
  const json = () => (raw.parentNode ? checkedJson(raw.value, "The text") : form.json());

  async function run() {
    const args = json();
    const shown = [
      el("p", {}, el("code", {}, origin), ` is not known to be read-only.`),
      el("pre", {}, indented(args)),
    ];
    if (!annotations.readOnlyHint && !(await dialog(`Run ${name}?`, shown, "Run it")))
      return el("p.quiet", {}, "Nothing was sent.");
    fill(outcome, loading("Running…"));
    const decision = await decisionView(name, args);
    const began = performance.now();
    const reply = await transport.tool("call_tool", { name, arguments: args });
    return [decision, resultView(reply, performance.now() - began)];
  }
  // No retry button here: a write that failed on its way back may have happened.
  const go = button(".primary", annotations.readOnlyHint ? "Run" : "Run…", async () => {
    go.disabled = true;
    countCall(1);
    fill(outcome, await run().catch((error) => failure(error)));
    countCall(-1);
    go.disabled = false;
    if (hasLostFocus()) go.focus({ preventScroll: true });
    outcome.scrollIntoView({ block: "nearest" });
  });
  const toggle = button(".link", "Edit as JSON", () => {
    try {
      // Edits to the text are kept until the form itself changes.
      if (!raw.isConnected && raw.from !== form.json()) raw.value = indented((raw.from = form.json()));
    } catch (error) {
      return fill(outcome, failure(error));
    }
    fill(fields, raw.isConnected ? form.node : raw);
    fill(toggle, raw.isConnected ? "Back to the form" : "Edit as JSON");
  });
  function onkeydown(event) {
    if (event.key !== "Enter" || !(event.ctrlKey || event.metaKey || event.target.tagName === "INPUT"))
      return;
    event.preventDefault();
    go.click();
  }
  return el(".try", { onkeydown }, fields, el(".actions", {}, go, toggle), outcome);
}
