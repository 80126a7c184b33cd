// Garboard on Azure Functions. `npm run deploy` deploys this template and then the code.

@description('Starts the name of each resource. Changing it makes a new, empty service.')
@minLength(4)
@maxLength(10)
param name string = 'garboard'

param location string = resourceGroup().location

@description('The admin key. Empty keeps the one that the vault has.')
@secure()
param apiKey string = ''

@description('Resource groups in which Garboard may manage AKS clusters: a name, or SUBSCRIPTION/NAME.')
param clusterResourceGroups string[] = []

@description('A subnet delegated to Microsoft.App/environments, through which Garboard reaches private hosts.')
param subnetId string = ''

@description('Further app settings. A deployment removes those that were set by hand.')
param settings object = {}

@allowed(['22', '24'])
param nodeVersion string = '24'

@description('Instances that stay warm for workflows. With 0 the service costs less, and each step may wait for a cold start.')
@minValue(0)
param alwaysReady int = 1

var suffix = uniqueString(resourceGroup().id, name)
var uniqueName = '${name}-${suffix}'

var roles = {
  storageBlobDataOwner: 'b7e6dc6d-f1e8-4753-8033-0f276bb0955b'
  storageQueueDataContributor: '974c5e8b-45b9-4653-ba55-5f855dd0fb88'
  storageTableDataContributor: '0a9a7e1f-b9d0-4cc4-a60d-0319b160aaa3'
  keyVaultSecretsOfficer: 'b86a8fe4-44ce-4948-aee5-eccb2c155cd7'
  monitoringMetricsPublisher: '3913510d-42f4-4e42-8a64-420c390055eb'
}

// Assigned by the user, so that it has its roles before the app first starts, and outlives the app.
resource identity 'Microsoft.ManagedIdentity/userAssignedIdentities@2023-01-31' = {
  name: name
  location: location
}

resource storage 'Microsoft.Storage/storageAccounts@2023-01-01' = {
  name: toLower(replace(uniqueName, '-', ''))
  location: location
  kind: 'StorageV2'
  sku: { name: 'Standard_LRS' }
  properties: {
    allowSharedKeyAccess: false
    allowBlobPublicAccess: false
    defaultToOAuthAuthentication: true
    supportsHttpsTrafficOnly: true
    minimumTlsVersion: 'TLS1_2'
  }

  resource blobs 'blobServices' = {
    name: 'default'

    resource code 'containers' = {
      name: 'code'
    }
  }
}

resource vault 'Microsoft.KeyVault/vaults@2023-07-01' = {
  name: uniqueName
  location: location
  properties: {
    tenantId: tenant().tenantId
    sku: { family: 'A', name: 'standard' }
    enableRbacAuthorization: true
    enableSoftDelete: true
    enablePurgeProtection: true
    softDeleteRetentionInDays: 30
  }

  resource key 'secrets' = if (!empty(apiKey)) {
    name: 'api-key'
    properties: { value: apiKey }
  }
}

resource workspace 'Microsoft.OperationalInsights/workspaces@2022-10-01' = {
  name: name
  location: location
  properties: {
    sku: { name: 'PerGB2018' }
    retentionInDays: 30
  }
}

resource insights 'Microsoft.Insights/components@2020-02-02' = {
  name: name
  location: location
  kind: 'web'
  properties: {
    Application_Type: 'web'
    WorkspaceResourceId: workspace.id
    DisableLocalAuth: true
  }
}

resource storageLock 'Microsoft.Authorization/locks@2020-05-01' = {
  scope: storage
  name: 'garboard-state'
  properties: { level: 'CanNotDelete', notes: 'Holds the record of every cluster.' }
}

resource vaultLock 'Microsoft.Authorization/locks@2020-05-01' = {
  scope: vault
  name: 'garboard-secrets'
  properties: { level: 'CanNotDelete', notes: 'Holds the CAs, tokens and credentials of every cluster.' }
}

resource storageAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = [
  for role in [roles.storageBlobDataOwner, roles.storageQueueDataContributor, roles.storageTableDataContributor]: {
    scope: storage
    name: guid(storage.id, identity.id, role)
    properties: {
      principalId: identity.properties.principalId
      principalType: 'ServicePrincipal'
      roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role)
    }
  }
]

resource vaultAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: vault
  name: guid(vault.id, identity.id, roles.keyVaultSecretsOfficer)
  properties: {
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles.keyVaultSecretsOfficer)
  }
}

resource insightsAccess 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  scope: insights
  name: guid(insights.id, identity.id, roles.monitoringMetricsPublisher)
  properties: {
    principalId: identity.properties.principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', roles.monitoringMetricsPublisher)
  }
}

var groups = [
  for group in clusterResourceGroups: {
    subscription: contains(group, '/') ? split(group, '/')[0] : subscription().subscriptionId
    name: last(split(group, '/'))
  }
]

module clusterAccess 'cluster-access.bicep' = [
  for group in groups: {
    name: '${uniqueName}-access'
    scope: resourceGroup(group.subscription, group.name)
    params: { principalId: identity.properties.principalId }
  }
]

module subscriptionAccess 'subscription-access.bicep' = [
  for id in union(map(groups, group => group.subscription), []): {
    name: '${uniqueName}-access'
    scope: subscription(id)
    params: { principalId: identity.properties.principalId }
  }
]

module app 'app.bicep' = {
  name: '${uniqueName}-app'
  dependsOn: [storageAccess, vaultAccess, insightsAccess, vault::key]
  params: {
    name: uniqueName
    location: location
    identityId: identity.id
    vaultName: vault.name
    codeUrl: '${storage.properties.primaryEndpoints.blob}${storage::blobs::code.name}'
    subnetId: subnetId
    nodeVersion: nodeVersion
    alwaysReady: alwaysReady
    settings: union(settings, {
      AzureWebJobsStorage__blobServiceUri: storage.properties.primaryEndpoints.blob
      AzureWebJobsStorage__queueServiceUri: storage.properties.primaryEndpoints.queue
      AzureWebJobsStorage__tableServiceUri: storage.properties.primaryEndpoints.table
      AzureWebJobsStorage__credential: 'managedidentity'
      AzureWebJobsStorage__clientId: identity.properties.clientId
      APPLICATIONINSIGHTS_CONNECTION_STRING: insights.properties.ConnectionString
      APPLICATIONINSIGHTS_AUTHENTICATION_STRING: 'Authorization=AAD;ClientId=${identity.properties.clientId}'
      AZURE_CLIENT_ID: identity.properties.clientId
      GARBOARD_KEY_VAULT_URL: vault.properties.vaultUri
    })
  }
}

output appName string = uniqueName
output url string = app.outputs.url
output vaultName string = vault.name
output principalId string = identity.properties.principalId
