// The Models tab. It is read anew each time it comes into view.

const status = find('#download');

async function showCards() {
  fill(find('#cards'), (await ask('models/cards')).html);
}

async function update(download) {
  try {
    if (!download) await showCards();
    if (await followDownload((html) => fill(status, html), download)) await showCards();
    fill(status, '');
  } catch (error) {
    fill(status, note(error.message));
    await showCards().catch(() => fill(find('#cards'), ''));
  }
}

on('click', '[data-download]', (button) => update(button.dataset.download));
new IntersectionObserver((seen) => seen.at(-1).isIntersecting && update()).observe(element);
