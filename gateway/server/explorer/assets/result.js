// A call's result, a page at a time.
const IMAGE_TYPES = ["image/png", "image/jpeg", "image/gif", "image/webp"];

// Indents JSON, even a page that is cut off, without parsing it: digits stay as they were sent.
function indented(text) {
  if (!/^\s*[[{]\s*["[{\d\]}-]/.test(text)) return text;
  // A log's line may begin with a bracket too.
  const bare = text.replace(/"(?:[^"\\]|\\.)*("|\\?$)|true|false|null|[a-z]{1,4}$/gs, "");
  if (/[^\s[\]{},:\deE.+-]|[\d\]}] +[\d[{]/.test(bare)) return text;
  let depth = 0;
  const line = (step) => `\n${"  ".repeat(Math.min(Math.max((depth += step), 0), 40))}`;
  return text.replace(/"(?:[^"\\]|\\.)*"?|\[\s*\]|\{\s*\}|[[\]{},:]|\s+/gs, (token) => {
    if (token === "{" || token === "[") return token + line(1);
    if (token === "}" || token === "]") return line(-1) + token;
    return token === "," ? token + line(0) : token === ":" ? ": " : token[0] === '"' ? token : token.trim();
  });
}

function splitReply({ content }) {
  const noted = content.length > 1 && content.at(-1).text?.startsWith('{"gateway":');
  return {
    blocks: noted ? content.slice(0, -1) : content,
    note: noted ? JSON.parse(content.at(-1).text).gateway : {},
  };
}

function blockView(block) {
  if (block.type === "text") return el("pre", { tabIndex: 0 }, indented(block.text));
  if (block.type === "image" && IMAGE_TYPES.includes(block.mimeType)) {
    return el("img", { src: `data:${block.mimeType};base64,${block.data}`, alt: "An image in the result" });
  }
  return el("pre", {}, indented(JSON.stringify({ ...block, data: undefined })));
}

function resultView(reply, milliseconds) {
  const { blocks, note } = splitReply(reply);
  const views = blocks.map(blockView);
  const sent = reply.content.reduce((sum, block) => sum + byteLength(block.text ?? ""), 0);
  const facts = [
    note.status && `HTTP ${note.status}`,
    `${bytes(sent)} to the model`,
    `${Math.round(milliseconds)} ms`,
  ];
  const paging = el(".paging");
  let text = blocks[0]?.text;

  function offer({ next, total_bytes }) {
    const more = async () => {
      const page = await transport.tool(next.tool, next.arguments);
      if (page.isError) throw new Error(JSON.parse(page.content[0].text).error.message);
      fill(views[0], indented((text += page.content[0].text)));
      return offer(splitReply(page).note);
    };
    const shown = el("span", {}, `${bytes(byteLength(text))} of ${bytes(total_bytes)}`);
    return [shown, next && button("", "Next page", () => load(paging, more, "Reading…"))];
  }
  return el(
    ".result",
    {},
    el(
      ".line",
      {},
      el(`span.badge.${reply.isError ? "bad" : "good"}`, {}, reply.isError ? "error" : "ok"),
      facts.filter(Boolean).join(" · "),
    ),
    views,
    note.total_bytes && fill(paging, offer(note)),
    note.headers &&
      el(
        "pre",
        {},
        Object.entries(note.headers).map(([name, value]) => `${name}: ${value}\n`),
      ),
  );
}
