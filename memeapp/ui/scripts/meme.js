// The One meme screen. Every action makes a new `state`, and only an answer for it is ever shown.

const TYPING_PAUSE = 150; // milliseconds
const NO_MEME = { file: null, stored: false, caption: null, post: '' };
const screen = find('.m-screen');
const start = JSON.parse(JSON.stringify(props.value));
const added = new Map(); // by key: the user's files, kept in case the server loses them

let state = start;
let readCaption = ''; // what the caption box holds while the user has none of their own
let timer;
let asking = new AbortController();

function change(changes, pause = 0) {
  const isNew = ['file', 'caption', 'post'].some((key) => key in changes);
  const next = { ...state, stored: false, opinion: state.opinion && !isNew, ...changes };
  if (next.file !== state.file) history.pushState({ ...history.state, meme: next }, '');
  adopt(next, pause);
}

function adopt(next, pause = 0) {
  const isAnother = next.file !== state.file;
  if (isAnother) clear('#preview, [data-verdict]');
  if (isAnother || next.caption !== state.caption) readCaption = '';
  clear('[data-why]');
  find('#too-many').hidden = true;
  props.value = state = next;
  screen.ariaBusy = 'true';
  asking.abort();
  clearTimeout(timer);
  if (pause) timer = setTimeout(() => refresh(next, isAnother), pause);
  else refresh(next, isAnother); // a timer would wait for Gradio to redraw
  showControls();
}

async function refresh(asked, isAnother) {
  history.replaceState({ ...history.state, meme: asked }, '');
  asking = new AbortController();
  const view = await askAbout(asked, 'meme/view').catch((error) => ({ error }));
  if (asked !== state) return;
  if (view.error) {
    clear('[data-verdict]');
    fill(find('#summary'), note(view.error.message) + find('#retry').innerHTML);
  } else {
    for (const [id, html] of Object.entries(view.regions)) fill(find(`#${id}`), html);
    readCaption = view.caption;
    screen.classList.toggle('m-owner', view.owner);
  }
  showControls();
  screen.ariaBusy = 'false';
  if (isAnother && asked.file) bringIntoView(find('#summary'));
  trigger('submit');
  if (asked.opinion && view.offers) addOpinion(asked);
}

/** Our own verdict is on the page already, and stays if this fails. */
async function addOpinion(asked) {
  const { regions } = await askAbout(asked, 'meme/opinion').catch((error) => ({
    regions: { notes: note(error.message) + find('#retry').innerHTML },
  }));
  if (asked !== state) return;
  for (const [id, html] of Object.entries(regions)) fill(find(`#${id}`), html);
}

async function askAbout(asked, path) {
  const body = JSON.stringify(asked, (_, value) => value?.toWellFormed?.() ?? value);
  const request = { method: 'POST', body, signal: asking.signal };
  const own = added.get(asked.file);
  try {
    if (own) await (own.sent ??= upload(asked.file, own));
    return await ask(path, request);
  } catch (error) {
    if (!own || error.status !== 410) throw error;
    await (own.sent = upload(asked.file, own));
    return ask(path, request);
  }
}

function upload(key, own) {
  const address = `meme/files/${key}?name=${encodeURIComponent(own.file.name)}`;
  return ask(address, { method: 'PUT', body: own.file }).catch((error) => {
    own.sent = null;
    throw error;
  });
}

function clear(selector) {
  for (const region of findAll(selector)) fill(region, '');
}

function showControls() {
  const show = (control, value) => {
    if (control.value !== String(value)) control.value = value;
  };
  show(find('#caption textarea'), state.caption ?? readCaption);
  for (const control of findAll('[data-field]')) show(control, state[control.dataset.field]);
  for (const slider of findAll('[data-threshold]')) {
    const value = state.thresholds[slider.dataset.threshold] ?? Number(slider.defaultValue);
    show(slider, value);
    slider.nextElementSibling.textContent = `${Math.round(100 * value)}%`;
  }
  for (const option of findAll('[data-methods]')) option.selected = option.defaultSelected;
  find('[data-action=reread]').hidden = !state.file || state.caption === null;
  find('[data-action=close]').hidden = !state.file;
  find('#languages').hidden = state.engine === 'default';
}

function bringIntoView(region) {
  const { top, bottom } = region.getBoundingClientRect();
  if (top < 0 || bottom > innerHeight) region.scrollIntoView({ block: 'start' });
}

function openFile(file) {
  if (!file) return;
  const bytes = crypto.getRandomValues(new Uint8Array(16));
  const key = [...bytes].map((byte) => byte.toString(16).padStart(2, '0')).join('');
  added.set(key, { file });
  open(key);
}

function open(file) {
  change({ ...NO_MEME, file, post: state.file ? '' : state.post }); // a post may be typed first
}

async function explain(button) {
  const asked = state;
  const region = button.closest('[role=tabpanel]').querySelector('[data-why]');
  const task = (region.dataset.why = button.dataset.explain);
  fill(region, find('#working').innerHTML);
  const { html } = await askAbout(asked, `meme/why?task=${encodeURIComponent(task)}`).catch(
    (error) => ({ html: note(error.message) }),
  );
  if (asked === state && task === region.dataset.why) fill(region, html);
}

async function download(button) {
  const asked = state;
  const show = (html) => asked === state && fill(find('#summary'), html);
  try {
    await followDownload(show, button.dataset.download);
    change({ stored: state.stored });
  } catch (error) {
    show(note(error.message) + find('#retry').innerHTML);
  }
}

async function openCamera() {
  const dialog = find('dialog');
  const video = dialog.querySelector('video');
  try {
    find('#no-camera').hidden = true;
    video.srcObject = await navigator.mediaDevices.getUserMedia({ video: { width: 1920 } });
  } catch {
    find('#no-camera').hidden = false;
    return;
  }
  dialog.onclose = () => video.srcObject.getTracks().forEach((track) => track.stop());
  dialog.showModal();
}

function photograph() {
  const video = find('dialog video');
  const canvas = document.createElement('canvas');
  Object.assign(canvas, { width: video.videoWidth, height: video.videoHeight });
  canvas.getContext('2d').drawImage(video, 0, 0);
  canvas.toBlob((blob) => blob && openFile(new File([blob], 'photo.png')));
  find('dialog').close();
}

function showTab(chosen) {
  for (const tab of findAll('[role=tab]')) {
    tab.ariaSelected = String(tab === chosen);
    find(`#${tab.getAttribute('aria-controls')}`).hidden = tab !== chosen;
  }
}

const actions = {
  choose: () => find('#picture input').click(),
  camera: openCamera,
  photograph,
  cancel: () => find('dialog').close(),
  close: () => change(NO_MEME),
  reread: () => change({ caption: null }),
  judge: () => change({}),
  ask: () => change({ opinion: true, stored: state.stored }),
  unask: () => change({ opinion: false, stored: state.stored }),
  retry: () => change({ stored: state.stored }),
  reset: () => change({ methods: [], engine: 'default', languages: '', thresholds: {} }),
};

on('click', '[data-action]', (button) => actions[button.dataset.action]());
on('click', '[data-example]', (button) => open(button.dataset.example));
on('click', '[data-explain]', explain);
on('click', '[data-download]', download);
on('click', '[role=tab]', showTab);
on('click', '[data-seek]', (button) => seek(find('#preview video'), button));
on('input', '#caption textarea', (box) => change({ caption: box.value }, TYPING_PAUSE));
on('input', '[data-field]', ({ dataset: { field }, value }) => {
  const stored = state.stored && field === 'representation'; // drawing judges nothing anew
  change({ [field]: value, stored }, TYPING_PAUSE);
});
on('input', '[data-threshold]', ({ dataset, value }) => {
  change({ thresholds: { ...state.thresholds, [dataset.threshold]: Number(value) } }, TYPING_PAUSE);
});
// A threshold belongs to the method that it was moved for.
on('change', '.m-method select', (menu) => {
  const [option] = menu.selectedOptions;
  for (const each of menu.options) each.defaultSelected = each === option;
  filled.delete(menu.closest('.m-method'));
  change({ methods: JSON.parse(option.dataset.methods), thresholds: {} });
});
on('change', '#picture input', (input) => {
  openFile(input.files[0]);
  input.value = '';
});
onDrop(screen, takeFile);
document.addEventListener('paste', (event) => {
  // Text from an office program comes with a picture of itself.
  const isTyping = event.target.matches?.('textarea, input');
  const isText = isTyping && event.clipboardData.types.includes('text/plain');
  if (!screen.offsetParent || isText || !event.clipboardData.files.length) return;
  event.preventDefault();
  takeFile(event.clipboardData);
});

function takeFile({ files, items }) {
  const hasFolder = [...items].some((item) => item.webkitGetAsEntry()?.isDirectory);
  if (!hasFolder) openFile(files[0]);
  find('#too-many').hidden = !hasFolder && files.length < 2;
}

watch('value', () => {
  // Another tab of the app marks what it opens. Gradio itself resets the value while it starts.
  const { opening, ...given } = JSON.parse(JSON.stringify(props.value));
  if (opening) change(given);
  else props.value = state;
});
addEventListener('popstate', () => adopt({ ...start, ...history.state?.meme }));
adopt({ ...start, ...history.state?.meme });
