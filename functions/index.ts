import { createServices } from '../activities/services';
import { registerApp } from './app';

registerApp(createServices(process.env));
