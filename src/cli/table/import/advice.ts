/** The readers and the sink advise whoever writes a job. Whoever imports has only the flags and the files. */

const REWORDINGS: readonly (readonly [RegExp, string])[] = [
  [/\nTo set such records aside.*$/, ''],
  [/ To take the array as one record.*$/, ''],
  [/ Convert it first\.$/, ''],
  [/Set the option decimal: .*$/, 'Add --decimal . or --decimal , to say which.'],
  [/the option decimal: '(.)'\. Mend the cell or the option\.$/, '--decimal $1 as given. Mend the cell or the flag.'],
  [/Set the option dateOrder: .*$/, 'Add --date-order dmy or --date-order mdy.'],
  [/Set the option encoding: '(.*)'\.$/, 'Add --encoding $1.'],
  [/Set the option encoding to the one/, 'Add --encoding with the one'],
  [/set the option quote: false/, 'add --no-quote'],
  [/set quote: true/, 'add --quote'],
  [/set the separator option\.$/, 'add --separator.'],
  [/^The separator option of csv\(\)/, '--separator'],
  [/(?:, or read| Read) the column as '\w+'[^.]*(?:\(\))?\.$/, '.'],
  [/ If it counts from 1970, read it as 'time:s', .*$/, ' Write it as 2026-01-31 or 2026-01-31T08:30:00Z.'],
  [
    /(is empty|stands for no value)\. To allow that, end the column's type with \?, as in 'int\?'\.$/,
    '$1, and the column cannot be null.',
  ],
  [/Use these names in the job, or .*$/, 'It must name every column that cannot be null.'],
  [/Each line must hold one whole JSON value\.$/, '$& If the input is CSV, add --format csv.'],
  [/; a relative path starts at the folder where the job was started\.$/, '.'],
  [/give its columns and key\.$/, 'add --columns and --key.'],
  [/but the program says (.*)\. Make the program agree\.$/, 'but the flags say $1. Make them agree.'],
  [/Its `partitionBy` is/, 'It is partitioned by'],
  [/The program names the column/, '--columns names'],
  [/(?<=\.)\.$/, ''],
];

export function inTermsOfFlags(problem: string): string {
  return REWORDINGS.reduce((text, [advice, reworded]) => text.replace(advice, reworded), problem);
}
