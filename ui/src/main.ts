import { mount } from 'svelte';

import { followHost } from './api/host.svelte';
import App from './app/App.svelte';
import './styles/theme.css';
import './styles/base.css';
import './styles/controls.css';
import './styles/layout.css';

// So that the first frame is the list, and not a wait for it.
await followHost();
mount(App, { target: document.body });
