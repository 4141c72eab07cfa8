// The labels form below the One meme screen, whose state is this component's value.

const EARLIER = 'memeapp-corrections-1';
const label = labelsForm(find('#corrections'));
const follow = () => label({ screen: props.value }, props.value.file, 200);

watch('value', follow);
follow();

try {
  if (localStorage[EARLIER] && !localStorage[`${EARLIER}-carried`]) trigger('upload');
} catch {
  // This frame is denied storage, so 1.0.0 kept nothing here.
}
