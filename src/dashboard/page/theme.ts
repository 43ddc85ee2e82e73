/** Light or dark: the system's, until the reader picks the other. */

const STORED_AS = 'millrace-theme';

export function followTheme(button: HTMLElement, onChange: () => void): void {
  const prefersDark = matchMedia('(prefers-color-scheme: dark)');
  const system = (): string => (prefersDark.matches ? 'dark' : 'light');
  let picked = withStorage((storage) => storage.getItem(STORED_AS) ?? undefined);
  const other = (): string => ((picked ?? system()) === 'dark' ? 'light' : 'dark');

  function apply(): void {
    document.documentElement.dataset.theme = picked ?? system();
    button.textContent = other() === 'dark' ? 'Dark theme' : 'Light theme';
    onChange();
  }

  button.addEventListener('click', () => {
    // Going back to the system's theme follows the system again.
    picked = other() === system() ? undefined : other();
    withStorage((storage) => (picked ? storage.setItem(STORED_AS, picked) : storage.removeItem(STORED_AS)));
    apply();
  });
  prefersDark.addEventListener('change', apply);
  apply();
}

function withStorage<T>(use: (storage: Storage) => T): T | undefined {
  try {
    return use(localStorage);
  } catch {
    return undefined; // a browser that blocks site data keeps the choice only until a reload
  }
}
