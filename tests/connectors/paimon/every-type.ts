export const columns = {
  day: 'date',
  name: 'string',
  flag: 'boolean?',
  raw: 'bytes?',
  tiny: 'int8?',
  small: 'int16?',
  medium: 'int32?',
  whole: 'int?',
  huge: 'bigint?',
  single: 'float32?',
  double: 'float?',
  at: 'time?',
  fine: 'timestamp(6)?',
  cents: 'decimal(9,2)?',
  money: 'decimal(18,4)?',
  wide: 'decimal(38,10)?',
} as const;

export const schema = { columns, key: ['day', 'name'], partitionBy: ['day'], options: { bucket: 2 } } as const;

const nulls = Object.fromEntries(Object.keys(columns).map((name) => [name, null]));

export const rows = [
  { ...nulls, day: '2024-01-31', name: '' },
  {
    ...{ day: '1969-12-31', name: 'least', flag: false, raw: new Uint8Array(), tiny: -128, small: -32_768 },
    ...{
      medium: -(2 ** 31),
      whole: -Number.MAX_SAFE_INTEGER,
      huge: -(2n ** 63n),
      single: -0.1,
      double: -1e300,
      at: -1,
    },
    ...{
      fine: '1969-12-31T23:59:59.999999',
      cents: '-9999999.99',
      money: '-0.0001',
      wide: `-${'9'.repeat(28)}.${'9'.repeat(10)}`,
    },
  },
  {
    ...{
      day: '2024-01-31',
      name: 'größte \u{1f600}',
      flag: true,
      raw: Uint8Array.of(0, 255, 128),
      tiny: 127,
      small: 32_767,
    },
    ...{ medium: 2 ** 31 - 1, whole: Number.MAX_SAFE_INTEGER, huge: 2n ** 63n - 1n, single: 1.5, double: 0.1 },
    ...{ at: 1_706_745_599_999, fine: '2024-01-31T01:02:03.456789', cents: '9999999.99', money: '99999999999999.9999' },
    wide: '0.0000000001',
  },
];
