"""Makes botocore speak SQS's Query protocol, as it did before 1.32.

Only the service model changes, so botocore's own serializer, signer and XML parser do the work.
"""

import copy

from botocore.loaders import Loader

BATCH_ACTIONS = ["SendMessageBatch", "DeleteMessageBatch", "ChangeMessageVisibilityBatch"]

# List shape: the name that each item goes by.
LISTS = {
    "AWSAccountIdList": "AWSAccountId",
    "ActionNameList": "ActionName",
    "AttributeNameList": "AttributeName",
    "BatchResultErrorEntryList": "BatchResultErrorEntry",
    "ListMessageMoveTasksResultEntryList": "ListMessageMoveTasksResultEntry",
    "MessageAttributeNameList": "MessageAttributeName",
    "MessageList": "Message",
    "MessageSystemAttributeList": "AttributeName",
    "QueueUrlList": "QueueUrl",
    "TagKeyList": "TagKey",
    **{f"{action}RequestEntryList": f"{action}RequestEntry" for action in BATCH_ACTIONS},
    **{f"{action}ResultEntryList": f"{action}ResultEntry" for action in BATCH_ACTIONS},
}

# Map shape: the names that each entry and its key go by.
MAPS = {
    "MessageBodyAttributeMap": ("MessageAttribute", "Name"),
    "MessageBodySystemAttributeMap": ("MessageSystemAttribute", "Name"),
    "MessageSystemAttributeMap": ("Attribute", "Name"),
    "QueueAttributeMap": ("Attribute", "Name"),
    "TagMap": ("Tag", "Key"),
}


def as_query_model(json_model):
    model = copy.deepcopy(json_model)
    model["metadata"] |= {"protocol": "query", "protocols": ["query"]}
    model["metadata"].pop("awsQueryCompatible", None)
    for name, operation in model["operations"].items():
        if "output" in operation:
            operation["output"]["resultWrapper"] = f"{name}Result"
    shapes = model["shapes"]
    for name, item in LISTS.items():
        shapes[name]["flattened"] = True
        shapes[name]["member"]["locationName"] = item
    for name, (entry, key) in MAPS.items():
        shapes[name] |= {"flattened": True, "locationName": entry}
        shapes[name]["key"]["locationName"] = key
        shapes[name]["value"]["locationName"] = "Value"
    return model


class QueryLoader(Loader):
    def load_service_model(self, service_name, type_name, api_version=None):
        model = super().load_service_model(service_name, type_name, api_version)
        return as_query_model(model) if (service_name, type_name) == ("sqs", "service-2") else model
