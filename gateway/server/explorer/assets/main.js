// Puts the view together. The App has only the browser; the page adds the operator's tabs around it.
const view = browser();

function operatorFrame(callers) {
  function sheet(make, waiting) {
    const node = el(".sheet");
    load(node, make, waiting);
    return node;
  }
  function open(name) {
    buttons[0].click();
    view.open(name);
  }
  const { list, body, buttons } = tabs("Sections", {
    Operations: view.node,
    Sources: () => sheet(sourcesView, "Checking the sources…"),
    "Context cost": () => sheet(() => costView(open), "Measuring each operation…"),
  });
  function onchange({ target }) {
    transport.caller = target.value;
    view.reset();
    list.querySelector("[aria-selected=true]").click();
  }
  const viewAs =
    callers.length > 1 &&
    el(
      "label.as",
      {},
      "View as",
      el(
        "select",
        { onchange },
        callers.map((name) => el("option", {}, name)),
      ),
    );
  return [el("header", {}, el("h1", {}, "Rushlight"), list, viewAs), el("main", {}, body)];
}

addEventListener("keydown", (event) => {
  if (event.key !== "/" || event.target.matches("input, textarea, select, dialog *")) return;
  event.preventDefault();
  document.querySelector("header [role=tab]")?.click();
  view.node.classList.remove("reading");
  view.input.focus();
  view.input.select();
});

const frame = el(`.frame.${transport.kind}`);
document.body.append(frame);
await load(
  frame,
  async () => {
    await transport.start(view.search);
    const content = transport.operator
      ? operatorFrame((await transport.operator("callers")).callers)
      : el("main", {}, view.node);
    view.reset();
    return content;
  },
  "Connecting…",
);
if (transport.operator) view.input.focus();
