from depot import Orders, RequireUser

from rushlight.gateway import GrpcBinding

binding = GrpcBinding([RequireUser()], metadata=lambda caller: {"x-user": caller.subject})
binding.add("depot.Orders/Track", Orders())
