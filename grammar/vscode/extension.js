// Starts `ambi lsp` for VS Code. Highlighting needs none of this.
'use strict';

const vscode = require('vscode');

let client;

function createClient(context) {
    const {LanguageClient} = require('vscode-languageclient/node');
    const settings = vscode.workspace.getConfiguration('ambi');
    const watcher = vscode.workspace.createFileSystemWatcher('**/*.ambi');
    context.subscriptions.push(watcher);
    const server = {
        command: settings.get('command'),
        args: ['lsp', ...settings.get('include').map(folder => `--include=${folder}`)],
    };
    return new LanguageClient('ambi', 'Ambi', server, {
        documentSelector: ['file', 'untitled'].map(scheme => ({scheme, language: 'ambi'})),
        synchronize: {fileEvents: watcher},
    });
}

exports.activate = async context => {
    try {
        client = createClient(context);
    } catch (error) {
        if (error.code !== 'MODULE_NOT_FOUND')
            throw error;
        vscode.window.showWarningMessage(
            `Ambi: for the language server, run "npm install" in ${context.extensionPath}.`);
        return;
    }
    await client.start();
};

exports.deactivate = () => client && client.isRunning() ? client.stop() : undefined;
