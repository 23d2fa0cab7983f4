// A form for a schema. It builds JSON as text, since JavaScript's numbers would round a long id.
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const SHOWN_FIELDS = 6;

function objectForm(schema, depth = 0) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties ?? {})
    .filter(([, part]) => part && typeof part === "object" && !part.$ref?.includes("/properties?from="))
    .map(([key, part]) => ({ key, ...field(key, part, required.includes(key), depth) }));
  const shown = fields.filter(
    ({ key, group }, index) => group || required.includes(key) || index < SHOWN_FIELDS,
  );
  const rest = fields.filter((one) => !shown.includes(one));
  const more =
    rest.length > 0 &&
    el(
      "details.more",
      {},
      el("summary", {}, plural(rest.length, "more field")),
      rest.map((one) => one.node),
    );
  function json() {
    const pairs = fields.map((one) => [one.key, one.json()]).filter(([, text]) => text !== undefined);
    return `{${pairs.map(([key, text]) => `${JSON.stringify(key)}:${text}`).join(",")}}`;
  }
  return { node: [shown.map((one) => one.node), more], json };
}

// `json` gives the field's value as JSON, or undefined if it is empty. It throws for what is not JSON.
function field(key, schema, required, depth) {
  const title = [el("code.key", {}, schema.title ?? key), required && el("span.required", {}, "required")];
  if (schema.properties && depth < 2 && (required || depth === 0)) {
    const inner = objectForm(schema, depth + 1);
    const json = () => (inner.json() === "{}" && !required ? undefined : inner.json());
    return { node: el("fieldset", {}, el("legend", {}, title), inner.node), json, group: true };
  }
  const types = typesOf(schema);
  const choices =
    Array.isArray(schema.enum) && !moreValues(schema)
      ? schema.enum
      : types.join() === "boolean" && [true, false];
  const scalar = types.includes("string") || types.includes("integer") || types.includes("number");
  const placeholder =
    "default" in schema
      ? JSON.stringify(schema.default)
      : scalar
        ? ""
        : (schema.shape ?? `JSON ${typeLabel(schema)}`);
  const option = (value) =>
    el("option", { value: JSON.stringify(value) }, typeof value === "string" ? value : JSON.stringify(value));
  const input = choices
    ? el("select", {}, el("option", { value: "" }), choices.map(option))
    : el(scalar ? "input" : "textarea", { placeholder, spellcheck: false, autocomplete: "off" });
  input.name = key;
  function json() {
    const text = input.value;
    if (text === "" || choices) return text || undefined;
    if (scalar)
      return !types.includes("string") && NUMBER.test(text.trim()) ? text.trim() : JSON.stringify(text);
    if (!/^\s*[[{"]/.test(text) && !types.length) return NUMBER.test(text) ? text : JSON.stringify(text);
    return checkedJson(text, key);
  }
  const about = schema.description && el("small", {}, prose(schema.description));
  return { node: el("label.field", {}, el("span", {}, title), input, about), json };
}

function checkedJson(text, name) {
  try {
    JSON.parse(text);
  } catch (error) {
    throw new Error(`${name} is not valid JSON: ${error.message}`);
  }
  return text;
}

// An operation's or a rule's question to the person.
async function elicit({ message, requestedSchema }) {
  const keys = Object.keys(requestedSchema.properties ?? {});
  const approval = keys.join() === "confirm" && requestedSchema.properties.confirm.type === "boolean";
  const form = objectForm(approval ? {} : requestedSchema);
  const problem = el("div");
  let content;
  function ready() {
    try {
      return (content = approval ? { confirm: true } : JSON.parse(form.json()));
    } catch (error) {
      fill(problem, failure(error));
    }
  }
  const agreed = await dialog(
    "The gateway asks",
    [el("pre", {}, message), form.node, problem],
    approval ? "Approve" : "Answer",
    ready,
  );
  return agreed ? { action: "accept", content } : { action: "decline" };
}
