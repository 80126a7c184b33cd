// The function app and its Flex Consumption plan. main.bicep describes the parameters.

param name string
param location string
param identityId string
param vaultName string
param codeUrl string
param subnetId string
param nodeVersion string
param alwaysReady int
@secure()
param settings object

resource apiKey 'Microsoft.KeyVault/vaults/secrets@2023-07-01' existing = {
  name: '${vaultName}/api-key'
}

resource plan 'Microsoft.Web/serverfarms@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp'
  sku: { tier: 'FlexConsumption', name: 'FC1' }
  properties: { reserved: true }
}

resource app 'Microsoft.Web/sites@2023-12-01' = {
  name: name
  location: location
  kind: 'functionapp,linux'
  tags: { garboard: 'service' }
  identity: {
    type: 'UserAssigned'
    userAssignedIdentities: { '${identityId}': {} }
  }
  properties: {
    serverFarmId: plan.id
    httpsOnly: true
    keyVaultReferenceIdentity: identityId
    virtualNetworkSubnetId: empty(subnetId) ? null : subnetId
    siteConfig: { minTlsVersion: '1.2' }
    functionAppConfig: {
      runtime: { name: 'node', version: nodeVersion }
      deployment: {
        storage: {
          type: 'blobContainer'
          value: codeUrl
          authentication: { type: 'UserAssignedIdentity', userAssignedIdentityResourceId: identityId }
        }
      }
      scaleAndConcurrency: {
        instanceMemoryMB: 2048
        maximumInstanceCount: 40
        alwaysReady: alwaysReady > 0 ? [{ name: 'durable', instanceCount: alwaysReady }] : []
      }
    }
  }

  resource appSettings 'config' = {
    name: 'appsettings'
    // With its version, so that a new key counts at once. Azure caches a reference without one for a day.
    properties: union(settings, {
      GARBOARD_API_KEY: '@Microsoft.KeyVault(SecretUri=${apiKey.properties.secretUriWithVersion})'
    })
  }
}

output url string = 'https://${app.properties.defaultHostName}'
