// A frame of another site, such as a Space, may be denied storage. Gradio's BrowserState would then
// hang the page, so it gets a store that lasts as long as the page does.
try {
  localStorage;
} catch {
  const items = new Map();
  const value = {
    getItem: (key) => items.get(key) ?? null,
    setItem: (key, item) => items.set(key, String(item)),
    removeItem: (key) => items.delete(key),
  };
  Object.defineProperty(window, 'localStorage', { value });
}
