// Runs before the page's own scripts, and keeps count of the work that they have yet to do.
(() => {
  const KEY = Symbol.for("donegate");
  if (window[KEY]) return;
  const now = performance.now.bind(performance);
  const later = setTimeout.bind(window);
  const timers = new Map(), frames = new Set(), idles = new Set(), runs = new Map();
  const state = { promises: 0, live: false, lazy: false, turns: 0, chain: 0 };

  const wrap = (owner, name, apply) => {
    if (owner && typeof owner[name] === "function") owner[name] = new Proxy(owner[name], { apply });
  };

  for (const [set, clear] of [["setTimeout", "clearTimeout"], ["setInterval", "clearInterval"]]) {
    wrap(window, set, (native, _, [callback, delay, ...rest]) => {
      const wait = Math.max(0, Number(delay) || 0);
      const kind = wait + String(callback).slice(0, 200);
      const id = native.call(window, function (...args) {
        runs.set(kind, (runs.get(kind) || 0) + 1);
        state.turns++;
        if (set === "setTimeout") timers.delete(id);
        else if (timers.has(id)) timers.get(id).repeats = true;
        return typeof callback === "function" ? callback.apply(this, args) : (0, eval)(callback);
      }, delay, ...rest);
      // A timer that keeps setting itself is an interval, and would never be done.
      timers.set(id, { wait, due: now() + wait, repeats: runs.get(kind) >= (wait < 500 ? 8 : 2) });
      return id;
    });
    wrap(window, clear, (native, _, [id]) => (timers.delete(id), native.call(window, id)));
  }

  for (const [name, waiting] of [["AnimationFrame", frames], ["IdleCallback", idles]]) {
    wrap(window, "request" + name, (native, _, [callback, ...rest]) => {
      const id = native.call(window, (...args) => {
        waiting.delete(id);
        state.turns++;
        state.chain++;
        return callback(...args);
      }, ...rest);
      waiting.add(id);
      return id;
    });
    wrap(window, "cancel" + name, (native, _, [id]) => (waiting.delete(id), native.call(window, id)));
  }

  const promised = [
    [window.Response?.prototype, "json text blob arrayBuffer bytes formData"],
    [window.Blob?.prototype, "text arrayBuffer"],
    [window.ReadableStreamDefaultReader?.prototype, "read"],
    [window.WebAssembly, "compile instantiate compileStreaming instantiateStreaming"],
    [window.SubtleCrypto?.prototype, "decrypt deriveKey deriveBits digest importKey verify"],
    [window.Scheduler?.prototype, "postTask yield"],
  ];
  for (const [owner, names] of promised) {
    for (const name of names.split(" ")) {
      wrap(owner, name, (native, self, args) => {
        const result = native.apply(self, args);
        state.promises++;
        return result.finally(() => (state.promises--, state.turns++));
      });
    }
  }

  // These deliver at times that nothing here can foresee.
  for (const name of ["WebSocket", "EventSource", "Worker", "SharedWorker", "FileReader"]) {
    if (!window[name]) continue;
    window[name] = new Proxy(window[name], {
      construct: (...args) => ((state.live = true), Reflect.construct(...args)),
    });
  }
  const marking = (flag) => (native, self, args) => ((state[flag] = true), native.apply(self, args));
  wrap(window.IDBFactory?.prototype, "open", marking("live"));
  for (const name of ["values", "pipeTo", Symbol.asyncIterator]) {
    wrap(window.ReadableStream?.prototype, name, marking("live"));
  }
  wrap(IntersectionObserver.prototype, "observe", marking("lazy"));
  wrap(EventTarget.prototype, "addEventListener", (native, self, args) => {
    if (args[0] === "scroll") state.lazy = true;
    return native.apply(self, args);
  });

  const post = MessagePort.prototype.postMessage;
  const counting = (native, self, args) => (state.turns++, native.apply(self, args));
  wrap(MessagePort.prototype, "postMessage", counting);
  addEventListener("message", () => state.turns++);

  // A person sees into a closed shadow root, so the reader must.
  wrap(Element.prototype, "attachShadow", (native, self, [options]) =>
    native.call(self, { ...options, mode: "open" }));

  const turn = () => new Promise((done) => {
    const { port1, port2 } = new MessageChannel();
    port1.onmessage = done;
    post.call(port2, 0);
  });

  const report = async (patience) => {
    // In a frame whose sandbox forbids scripts no callback ever runs, and nothing is left to do.
    let scripted = false;
    const bell = new EventTarget();
    bell.addEventListener("ring", () => (scripted = true));
    bell.dispatchEvent(new Event("ring"));
    if (!scripted) return null;
    if (document.readyState !== "complete") {
      await new Promise((done) => (addEventListener("load", done), later(done, 250)));
    }
    const before = state.turns;
    // Frameworks render in slices that they post to themselves.
    await turn();
    await turn();
    const waits = [...timers.values()].filter((timer) => timer.wait <= patience);
    const once = waits.filter((timer) => !timer.repeats).map((timer) => timer.due - now());
    const drawing = frames.size + idles.size > 0;
    const looping = state.chain > 60 || waits.some((timer) => timer.repeats);
    return {
      loading: document.readyState === "loading",
      working: state.promises > 0 || (drawing && state.chain <= 60) || (state.turns > before && !looping),
      timer: once.length ? Math.max(0, Math.min(...once)) : null,
      live: state.live || waits.some((timer) => timer.repeats) || drawing,
      lazy: state.lazy || Boolean(window.onscroll),
    };
  };
  Object.defineProperty(window, KEY, { value: report });
})();
