import type { Command } from 'commander';

export function addInitCommand(program: Command): void {
  program
    .command('init')
    .summary('make a small project with a job and its test')
    .description('Writes a job, its test, sample data and the settings that they need. It installs nothing.')
    .argument('[folder]', 'a new folder, or one that has no code yet', '.')
    .action(async (folder: string) => (await import('./init.js')).init(folder));
}
