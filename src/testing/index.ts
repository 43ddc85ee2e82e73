export { type ScriptedSplit, type Simulation, type SimulationOptions, simulate } from './simulate.js';
