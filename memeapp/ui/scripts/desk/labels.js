// The labels form. Only what the user changed is sent, so two tabs do not erase each other's work.

const post = (path, body, options = {}) => {
  const json = JSON.stringify(body, (_, value) => value?.toWellFormed?.() ?? value);
  return ask(path, { method: 'POST', body: json, ...options });
};

/** Like `fill`, with times in the reader's own zone. */
function show(region, html) {
  fill(region, html);
  for (const time of region.querySelectorAll('time')) {
    time.textContent = new Date(time.dateTime).toLocaleString();
  }
}

/** Runs the form within a <details>. Call the function that it returns when the meme changes. */
function labelsForm(details) {
  const region = details.querySelector('.m-labels');
  let subject = null; // as the server takes it
  let name; // tells one meme from another
  let changes = {}; // unsaved, and kept while the same meme is judged anew
  let turn = 0;
  let timer;

  function draw(html) {
    const focused = region.contains(document.activeElement) && document.activeElement.name;
    const own = ['[data-own]', '[data-applies]'].map((s) => [s, region.querySelector(s)?.value]);
    show(region, html);
    for (const menu of region.querySelectorAll('select[name]')) {
      if (menu.name in changes) menu.value = changes[menu.name] ?? '';
      if (menu.name === focused) menu.focus();
    }
    for (const [selector, value] of own) {
      if (value && region.querySelector(selector)) region.querySelector(selector).value = value;
    }
  }

  async function load() {
    const asked = ++turn;
    if (!details.open || !subject) return;
    const { html } = await post('desk/labels', subject).catch((e) => ({ html: note(e.message) }));
    if (asked === turn) draw(html);
  }

  function set(menu, value) {
    menu.value = value;
    changes[menu.name] = value || null;
  }

  region.addEventListener('change', ({ target: menu }) => {
    if (!menu.name) return;
    set(menu, menu.value);
    region.querySelector('[role=status]').textContent = 'Not saved yet.';
    const menus = [...region.querySelectorAll('select[name]')];
    for (const other of menus) {
      if (menu.value === '1' && other.name === menu.dataset.parent) set(other, '1');
      const isChild = other.dataset.parent === menu.name;
      if (menu.value !== '1' && isChild && other.value) set(other, menu.value);
    }
  });

  region.addEventListener('submit', async (event) => {
    event.preventDefault();
    const [own, applies] = ['[data-own]', '[data-applies]'].map((s) => region.querySelector(s));
    const [saving, sent] = [name, { ...changes }];
    const added = own.value.trim() ? { [own.value.trim()]: applies.value } : {};
    const say = (text) => {
      const status = region.querySelector('[role=status]');
      if (saving === name && status) status.textContent = text;
    };
    try {
      const { html } = await post('desk/labels', { ...subject, changes: { ...sent, ...added } });
      if (saving !== name) return;
      turn += 1;
      for (const key in sent) if (changes[key] === sent[key]) delete changes[key];
      own.value = '';
      draw(html);
      say('Saved.');
    } catch (error) {
      say(`Not saved: ${error.message}`);
    }
  });

  details.addEventListener('toggle', load);
  addEventListener('focus', load); // another tab may have saved meanwhile

  return (next, nextName, pause = 0) => {
    if (nextName !== name) {
      changes = {};
      turn += 1;
      fill(region, '');
    }
    [subject, name] = [next, nextName];
    clearTimeout(timer);
    timer = setTimeout(load, pause);
  };
}
