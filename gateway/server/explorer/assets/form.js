// A form for a schema. It builds JSON as text, since JavaScript's numbers would round a long id.
const NUMBER = /^-?(0|[1-9]\d*)(\.\d+)?([eE][+-]?\d+)?$/;
const SHOWN_FIELDS = 6;
const SCALARS = ["string", "integer", "number", "boolean"];

const takesNothing = ({ maxItems, properties, additionalProperties, patternProperties, $ref }) =>
  maxItems === 0 ||
  (additionalProperties === false && !Object.keys(properties ?? {}).length && !patternProperties && !$ref);

// The schemas of which a value fits one. An empty field stands for null.
function branchesOf(schema) {
  const union = !schema.type && (schema.anyOf ?? schema.oneOf);
  return Array.isArray(union)
    ? union.flatMap((one) => branchesOf(one ?? {})).filter(({ type }) => type !== "null")
    : [schema];
}

// Every value that is allowed, if they can be listed.
function valuesOf(schema) {
  const lists = branchesOf(schema).map((one) => {
    if (one.const !== undefined) return [one.const];
    if (Array.isArray(one.enum)) return !moreValues(one) && one.enum;
    return typesOf(one).join() === "boolean" && [true, false];
  });
  return lists.length > 0 && lists.every(Boolean) && lists.flat();
}

const isScalar = (schema) =>
  branchesOf(schema).every(
    (one) => valuesOf(one) || (typesOf(one).length && typesOf(one).every((type) => SCALARS.includes(type))),
  );

// What was typed, as JSON. It stays text wherever text is allowed.
function typed(text, schema) {
  const listed = (valuesOf(schema) || []).find((value) => String(value) === text);
  if (listed !== undefined) return JSON.stringify(listed);
  const isLiteral = NUMBER.test(text.trim()) || /^(true|false|null)$/.test(text.trim());
  return isLiteral && !branchesOf(schema).flatMap(typesOf).includes("string")
    ? text.trim()
    : JSON.stringify(text);
}

// An array whose first places have their own schemas, such as a command's positionals.
function tupleForm({ prefixItems, items, minItems }, key) {
  const places = prefixItems.map((item, at) => field(`${key} ${at + 1}`, item, at < minItems, Infinity));
  const rest = items && field(`further ${key}`, { type: "array", items }, minItems > places.length, Infinity);
  function json() {
    const texts = [...places.map((one) => one.json()), rest?.json?.()?.trim().slice(1, -1) || undefined];
    const given = texts.slice(0, texts.findLastIndex(Boolean) + 1);
    if (given.includes(undefined))
      throw new Error(`${key} ${given.indexOf(undefined) + 1} is empty, but a later one is not.`);
    return `[${given.join(",")}]`;
  }
  return { node: [places.map((one) => one.node), rest?.node], json };
}

function objectForm(schema, depth = 0) {
  const required = Array.isArray(schema.required) ? schema.required : [];
  const fields = Object.entries(schema.properties ?? {})
    .filter(([, part]) => part && typeof part === "object" && !part.$ref?.includes("/properties?from="))
    .filter(([key, part]) => required.includes(key) || !takesNothing(part))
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
  const about = schema.description && el("small", {}, prose(schema.description));
  const isTuple = Array.isArray(schema.prefixItems);
  const isOpen = schema.additionalProperties && !required; // Fields alone could not say all of it.
  const hasFields = !isOpen && Object.keys(schema.properties ?? {}).length > 0 && !choicesOf(schema);
  if ((isTuple || hasFields) && depth < 2 && (required || depth === 0)) {
    const inner = isTuple ? tupleForm(schema, key) : objectForm(schema, depth + 1);
    const json = () => (inner.json().length === 2 && !required ? undefined : inner.json());
    return { node: el("fieldset", {}, el("legend", {}, title), about, inner.node), json, group: true };
  }
  const [choices, scalar, branches] = [valuesOf(schema), isScalar(schema), branchesOf(schema)];
  const item = branches.length === 1 && !isTuple && branches[0].items;
  const isList = item && isScalar(item);
  const format = isList ? "One to a line, or a JSON array" : (schema.shape ?? `JSON ${typeLabel(schema)}`);
  const placeholder = "default" in schema ? JSON.stringify(schema.default) : scalar ? "" : format;
  const option = (value) =>
    el("option", { value: JSON.stringify(value) }, typeof value === "string" ? value : JSON.stringify(value));
  const input = choices
    ? el("select", {}, el("option", { value: "" }), choices.map(option))
    : el(scalar ? "input" : "textarea", { placeholder, spellcheck: false, autocomplete: "off" });
  input.name = key;
  function json() {
    const text = input.value;
    if (text === "" || choices) return text || undefined;
    if (scalar) return typed(text, schema);
    if (isList && !/^\s*\[/.test(text))
      return `[${text
        .split("\n")
        .filter(Boolean)
        .map((line) => typed(line, item))}]`;
    const mayBePlain = branches.some(
      (one) => isScalar(one) || !typeLabel(one) || typesOf(one).includes("string"),
    );
    return mayBePlain && !/^\s*[[{"]/.test(text) ? typed(text, schema) : checkedJson(text, key);
  }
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
