// How the local page reaches its gateway. The token comes in the fragment, which no server or log sees.
const transport = {
  kind: "page",
  caller: null,

  async start() {
    if (location.hash.length > 1) {
      sessionStorage.setItem("token", location.hash.slice(1));
      history.replaceState(null, "", "/");
    }
    addEventListener("hashchange", () => location.reload());
  },

  async operator(subject, asked = {}) {
    const response = await fetch(`/${subject}`, {
      method: "POST",
      headers: { Authorization: `Bearer ${sessionStorage.getItem("token")}` },
      body: JSON.stringify({ caller: this.caller, ...asked }),
    }).catch(() => {
      throw new Error("The gateway does not answer. Is `rushlight explore` still running?");
    });
    if (!response.ok) throw new Error(await response.text());
    return response.json();
  },

  async tool(name, args) {
    const call = { name, arguments: args, caller: this.caller };
    let reply = await this.operator("tool", call);
    while (reply.asks) {
      const answers = {};
      for (const [key, ask] of Object.entries(reply.asks)) answers[key] = await elicit(ask);
      reply = await this.operator("tool", { ...call, answers, state: reply.state });
    }
    return reply;
  },
};
