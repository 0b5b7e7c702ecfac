// Shows a finding on the page, and tells the demo through the console.
function show(id, text) {
  document.getElementById(id).textContent = text;
  console.log(`${id}: ${text}`);
}

show('cookies', document.cookie);
document.body.classList.add(document.cookie.includes('theme=dark') ? 'dark' : 'light');

const visits = Number(localStorage.getItem('visits')) + 1;
localStorage.setItem('visits', visits);
show('visits', visits);

fetch(document.querySelector('img').getAttribute('src'))
  .then(response => response.text())
  .then(
    text => show('read', text),
    () => show('read', 'blocked'),
  );

fetch('large.txt')
  .then(response => response.text())
  .then(text => show('large', `${text.length} bytes`));
