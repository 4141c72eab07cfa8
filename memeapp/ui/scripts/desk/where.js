// The filter on metadata, which the queue and the shares have in common.

const HINTS = { date: '2024-03-31, 2024-03 or 2024', number: 'A number', text: '' };
const SIGN_WORDS = {
  ...{ '=': 'is', '!=': 'is not', '~': 'contains' },
  ...{ '>=': 'is at least', '<=': 'is at most', '>': 'is above', '<': 'is below' },
};
const filterWhere = (where) => go({ page: 0, filters: { ...place.filters, where } });

function showWhere() {
  const chips = (place.filters.where ?? []).map(({ column, sign, value }, index) => {
    const chip = Object.assign(document.createElement('button'), { className: 'm-chip' });
    chip.textContent = `${column} ${SIGN_WORDS[sign]} ${value || 'empty'} ×`;
    chip.dataset.unwhere = index;
    return chip.outerHTML;
  });
  fill(find('#where-chips'), chips.join(''));
}

async function offerValues() {
  const { column, sign, value } = find('#where-form').elements;
  const { kind } = column.selectedOptions[0].dataset;
  const name = column.value;
  value.placeholder = HINTS[kind];
  for (const option of sign.options) option.disabled = kind === 'text' && /[<>]/.test(option.value);
  if (sign.selectedOptions[0].disabled) sign.value = '=';
  const values = await post(`desk/${place.id}/values`, { name }).catch(() => []);
  if (name === column.value) value.list.replaceChildren(...values.map((each) => new Option(each)));
}

on('change', '#where-form [name=column]', offerValues);
on('focusin', '#where-form :is([name=sign], [name=value])', offerValues);
on('submit', '#where-form', (form, event) => {
  event.preventDefault();
  const condition = Object.fromEntries(new FormData(form));
  form.elements.value.value = '';
  filterWhere([...(place.filters.where ?? []), { ...condition, value: condition.value.trim() }]);
});
on('click', '[data-unwhere]', ({ dataset }) => {
  filterWhere(place.filters.where.filter((_, index) => index !== Number(dataset.unwhere)));
});
