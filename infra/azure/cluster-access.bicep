// What Garboard may do in one resource group: manage AKS clusters and what they need, and nothing else.

param principalId string

// AcrPull, and Container Registry Repository Reader.
var pullRoles = '7f951dda-4ed3-4680-a7ca-43fe172d538d, b93aa761-3e63-49ed-ac28-beffa264f7ac'

resource role 'Microsoft.Authorization/roleDefinitions@2022-04-01' = {
  name: guid(resourceGroup().id, 'garboard')
  properties: {
    // A role's name must be unique in its tenant.
    roleName: 'Garboard cluster manager ${uniqueString(resourceGroup().id)}'
    type: 'CustomRole'
    assignableScopes: [resourceGroup().id]
    permissions: [
      {
        actions: [
          'Microsoft.Resources/subscriptions/resourceGroups/read'
          'Microsoft.ContainerService/managedClusters/*'
          'Microsoft.Network/virtualNetworks/subnets/read'
          'Microsoft.Network/virtualNetworks/subnets/join/action'
          // Each write of a cluster is checked against all that it names, such as an adopted one's outbound addresses.
          'Microsoft.Network/publicIPAddresses/join/action'
          'Microsoft.Network/publicIPPrefixes/join/action'
          'Microsoft.Compute/diskEncryptionSets/read'
          'Microsoft.ManagedIdentity/userAssignedIdentities/read'
          'Microsoft.ManagedIdentity/userAssignedIdentities/assign/action'
          'Microsoft.OperationalInsights/workspaces/read'
          'Microsoft.OperationalInsights/workspaces/write'
          'Microsoft.OperationalInsights/workspaces/delete'
          // AKS asks for these whenever monitoring names a workspace, even where the agent uses no key.
          'Microsoft.OperationalInsights/workspaces/sharedKeys/action'
          'Microsoft.OperationalInsights/workspaces/sharedKeys/read'
          'Microsoft.OperationsManagement/solutions/read'
          'Microsoft.OperationsManagement/solutions/write'
          'Microsoft.Insights/dataCollectionRules/*'
          'Microsoft.Insights/dataCollectionRuleAssociations/*'
          'Microsoft.ContainerRegistry/registries/read'
          'Microsoft.Authorization/roleAssignments/read'
          'Microsoft.Authorization/roleAssignments/write'
          'Microsoft.Authorization/roleAssignments/delete'
        ]
      }
    ]
  }
}

func onlyRoles(verb string, source string, ids string) string =>
  '(!(ActionMatches{\'Microsoft.Authorization/roleAssignments/${verb}\'}) OR (@${source}[Microsoft.Authorization/roleAssignments:RoleDefinitionId] ForAnyOfAnyValues:GuidEquals {${ids}}))'

resource assignment 'Microsoft.Authorization/roleAssignments@2022-04-01' = {
  name: guid(resourceGroup().id, principalId, role.id)
  properties: {
    principalId: principalId
    principalType: 'ServicePrincipal'
    roleDefinitionId: subscriptionResourceId('Microsoft.Authorization/roleDefinitions', role.name)
    // Without this, whoever may assign roles could make itself the owner.
    conditionVersion: '2.0'
    condition: '${onlyRoles('write', 'Request', pullRoles)} AND ${onlyRoles('delete', 'Resource', pullRoles)}'
  }
}
