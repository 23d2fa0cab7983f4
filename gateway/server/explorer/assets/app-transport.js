// How the MCP App reaches its gateway: JSON-RPC to the host, which calls with the user's own rights.
const transport = {
  kind: "app",
  operator: null,
  waiting: new Map(),
  lastId: 0,

  async start(onQuery) {
    addEventListener("message", ({ source, data }) => {
      if (source === parent && data?.jsonrpc === "2.0") this.receive(data, onQuery);
    });
    const { hostContext } = await this.request("ui/initialize", {
      appInfo: { name: "rushlight", version: "1" },
      appCapabilities: {},
      protocolVersion: "2026-01-26",
    });
    this.adopt(hostContext);
    this.post({ method: "ui/notifications/initialized" });
    this.post({ method: "ui/notifications/size-changed", params: { height: 600 } });
  },

  tool(name, args) {
    return this.request("tools/call", { name, arguments: args });
  },

  post(message) {
    parent.postMessage({ jsonrpc: "2.0", ...message }, "*");
  },

  request(method, params) {
    const id = ++this.lastId;
    this.post({ id, method, params });
    return new Promise((resolve, reject) => this.waiting.set(id, { resolve, reject }));
  },

  receive({ id, method, params, result, error }, onQuery) {
    if (!method) {
      const waiter = this.waiting.get(id);
      this.waiting.delete(id);
      if (error) waiter?.reject(new Error(error.message));
      else waiter?.resolve(result);
    } else if (method === "ui/notifications/tool-input") {
      if (typeof params?.arguments?.query === "string") onQuery(params.arguments.query);
    } else if (method === "ui/notifications/host-context-changed") {
      this.adopt(params);
    } else if (id !== undefined) {
      const known = method === "ping" || method === "ui/resource-teardown";
      this.post(known ? { id, result: {} } : { id, error: { code: -32601, message: "Method not found" } });
    }
  },

  adopt(context) {
    if (context?.theme) document.documentElement.style.colorScheme = context.theme;
  },
};
